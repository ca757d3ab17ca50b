/* A worker's loop over live ports: receive, spread, forward, send. Each poller belongs to one worker's thread. */
#pragma once

#include "dataplane/engine.h"
#include "dataplane/ports/mirrors.h"
#include "dataplane/ports/port.h"

/* What the pollers share. It does not change while they run, except for the ports' lanes and the last two. */
struct fabric {
	struct engine *engine;
	struct port ports[MAX_PORTS];
	unsigned port_count;
	bool spreads_in_software;
	struct rte_ring *inboxes[MAX_WORKERS]; /* with several workers: each one's packets from the others' queues */
	struct rte_ring *to_kernel;
	struct mirrors mirrors;
	bool running;
};

/* What the first worker has taken from a ring to send, and the port has not accepted yet. */
struct backlog {
	unsigned first, end;
	struct rte_mbuf *mbufs[BURST_SIZE];
};

struct poller {
	struct fabric *fabric;
	struct worker *worker;
	struct pulse *pulse;
	bool finished_checksums[MAX_PORTS]; /* whether it ever has */
	struct backlog from_workers[MAX_PORTS], from_kernel[MAX_PORTS];
};

/* The thread's function; it returns once `running` is false. */
int poller_run(void *poller);
