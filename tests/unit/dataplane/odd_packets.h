/* Random and damaged frames, and what must hold of any frame's way through the path. */
#pragma once

#include "dataplane/engine.h"

/* To 203.0.113.10 or 2001:db8::, mostly on port 80. */
struct rte_mbuf *make_odd_packet(struct rte_mempool *pool);

/* Runs the first worker's burst, frees all that comes out, and returns the digest with that added. */
uint64_t forward_and_check(struct engine *engine, unsigned mtu, uint64_t digest);
