/* What balancers compare, to see whether they agree. */
#pragma once

#include "control/snapshot/transaction.h"

/* Equal on balancers that send each new flow to the same backend in the same way, whatever their nodes; with locality,
 * if they were in one zone. */
uint64_t situation_fingerprint(const struct situation *situation);
uint64_t service_fingerprint(const struct situation *situation, const struct service *service);
