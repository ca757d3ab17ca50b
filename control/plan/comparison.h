/* Every scheduler, measured on one service's backends as they stand. */
#pragma once

#include "control/snapshot/transaction.h"

#include <jansson.h>

/* A key for each scheduler. NULL if there is no such service, or none of its backends takes new flows. */
json_t *answer_comparison(const struct situation *situation, const char *name, struct failure *failure);
