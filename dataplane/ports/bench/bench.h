/* Made-up traffic as the data plane's port, to time the packet path on one core.
 *
 * The clock runs only from a burst of filled mbufs to the same burst ready to send. Making the packets and checking
 * what came out lie outside it. For the main thread, which stands in for the first worker's. */
#pragma once

#include "dataplane/engine.h"

bool bench_run(struct engine *engine, const struct bench *request, const struct target *targets, size_t target_count,
	       struct timing *timing, struct failure *failure);
