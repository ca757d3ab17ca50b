/* The two schedulers that fill a table along Maglev's permutations. Both need a prime size. */
#pragma once

#include "control/tables/scheduler.h"

extern const struct scheduler maglev_scheduler;
extern const struct scheduler maglev_classic_scheduler;
