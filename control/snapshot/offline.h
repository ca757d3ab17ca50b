/* The situation that a file alone describes: every backend as configured, and made-up ways to them. */
#pragma once

#include "control/snapshot/transaction.h"

/* It refers to the configuration, which must outlive it. */
struct situation offline_situation(const struct config *config);
void offline_situation_free(struct situation *situation);
