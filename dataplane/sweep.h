/* The main thread's pass over a flow table: it clears dead entries, before their stamps wrap round and they would
 * revive, and counts the live ones. Workers never wait for it, and need it for nothing else: they notice for
 * themselves that an entry has expired. */
#pragma once

#include "dataplane/path/flow_table.h"
#include "dataplane/snapshot.h"

struct sweep {
	const struct snapshot *snapshot;
	uint32_t last_tick;	/* when a worker last wrote, to within SKEW_SECONDS */
	uint64_t elapsed_ticks; /* since then */
	bool purge_recycled;
	bool purge_all;
	uint64_t *live; /* by number; may be NULL */
};

void sweep_flows(struct flow_table table, const struct sweep *sweep);
