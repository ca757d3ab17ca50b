/* Starts DPDK's environment, quietly, and makes pools of mbufs. For the main thread. */
#pragma once

#include "dataplane/contract/failure.h"

#include <rte_mempool.h>

/* With no root, hugepages, devices or files left behind. It leaves the thread free to run on the cores that it had.
 * DPDK's log goes to standard error if verbose, and else only if this fails. */
bool eal_start_bare(bool verbose, struct failure *failure);

struct rte_mempool *eal_create_pool(const char *name, unsigned count, struct failure *failure);
