/* DPDK's environment, for live ports. For the main thread. */
#pragma once

#include "dataplane/contract/failure.h"
#include "dataplane/contract/node.h"

/* Gives worker N the lcore N + 1, and leaves this thread on the other cores if there are any. It takes hugepages if
 * there are enough for the buffers, and insists on them only for a PCI port. */
bool eal_start(const struct node_setup *setup, struct failure *failure);

/* From the first of these to the second, what DPDK and its libraries print is kept back. If setting up failed, the last
 * line of it is added to the failure. Later log lines are dropped. */
void eal_hush(void);
void eal_unhush(struct failure *failure_or_null);
