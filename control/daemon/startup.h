/* Which configuration a balancer starts with. */
#pragma once

#include "control/config/config.h"

/* The file's if it is valid and has changed since it was last read, and otherwise the stored one. It writes nothing.
 * Returns NULL once it has printed why there is neither. */
struct config *startup_config(const char *path);
