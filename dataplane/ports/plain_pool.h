/* A pool of mbufs in ordinary memory, for the ports that have no device: replay and bench.
 *
 * DPDK's own pools need its environment, which takes a fifth of a second to start as it loads every driver and
 * calibrates its clock: many times what a small replay takes. So this sets up the public struct rte_mempool itself,
 * with a stack as its driver. The mbufs are DPDK's, laid out as its pools lay them out, and any thread may allocate
 * and free them with the usual calls. */
#pragma once

#include <rte_mempool.h>

/* NULL if there is no memory. Each mbuf has so many private bytes, and costs nothing until it is first needed. */
struct rte_mempool *plain_pool_create(unsigned count, unsigned private_size);
void plain_pool_free(struct rte_mempool *pool);
