/* The mbufs and rings of live ports, sized so that every queue and ring can be full at once. For the main thread. */
#pragma once

#include "dataplane/ports/poller.h"

/* Whether one size of buffer suits all the ports. It needs no DPDK. */
bool pools_check(const struct node_setup *setup, struct failure *failure);

/* Gives each port the pool of its NUMA node and the size of its queues, and makes the rings that the fabric needs. */
bool pools_create(struct fabric *fabric, const struct node_setup *setup, struct failure *failure);
