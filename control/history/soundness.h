/* A history file may have come from another machine, so its eras are checked before any table is filled from them. */
#pragma once

#include "control/history/era.h"

/* Whether all that it points to lies within its bytes, and its recipe is one that the scheduler takes. */
bool era_is_sound(const struct era *era, const struct scheduler *scheduler);
