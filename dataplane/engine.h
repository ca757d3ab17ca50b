/* The workers, the snapshot that they share, and the swap from one snapshot to the next.
 *
 * A worker's thread may call engine_enter(), engine_forward() and engine_leave() for its worker. All else is for the
 * main thread. */
#pragma once

#include "dataplane/contract/isa.h"
#include "dataplane/contract/message.h"
#include "dataplane/path/forward.h"

#include <rte_rcu_qsbr.h>

struct engine {
	struct snapshot *snapshot; /* NULL until the first commit, and workers must not run before it */
	forward_function *forward;
	struct rte_rcu_qsbr *readers;
	enum isa isa;
	unsigned worker_count;
	uint32_t flows; /* that each worker can track */
	struct worker *workers[MAX_WORKERS];

	_Alignas(RTE_CACHE_LINE_SIZE) uint64_t now; /* in ticks */
	uint64_t last_sweep;
};

struct engine *engine_create(unsigned worker_count, uint32_t flows, struct failure *failure);
void engine_free(struct engine *engine);

/* Publishes the transaction, and returns once no worker can still be using what it replaced. */
bool engine_commit(struct engine *engine, const void *transaction, size_t size, struct failure *failure);

/* Moves the clock on, and sweeps when that is due. Call it at least every SKEW_SECONDS while workers are busy. */
void engine_advance(struct engine *engine, uint64_t now);

/* Fills a new parcel with a struct report. */
bool engine_report(struct engine *engine, struct parcel *parcel, struct failure *failure);

/* Between these two a commit waits for the worker, so it must leave before it sleeps. */
static inline void engine_enter(struct engine *engine, const struct worker *worker)
{
	rte_rcu_qsbr_thread_online(engine->readers, worker->index);
}

static inline void engine_leave(struct engine *engine, const struct worker *worker)
{
	rte_rcu_qsbr_thread_offline(engine->readers, worker->index);
}

/* Runs the worker's burst through the packet path. The snapshot that its last burst used may be freed from here on. */
static inline void engine_forward(struct engine *engine, struct worker *worker)
{
	rte_rcu_qsbr_quiescent(engine->readers, worker->index);
	engine->forward(worker, __atomic_load_n(&engine->snapshot, __ATOMIC_ACQUIRE));
}
