#include "dataplane/engine.h"

#include "dataplane/pages.h"
#include "dataplane/sweep.h"

#include <sched.h>

static size_t flow_table_bytes(const struct engine *engine)
{
	return flow_table_buckets(engine->flows) * sizeof(struct bucket);
}

static bool add_worker(struct engine *engine)
{
	struct worker *worker = pages_allocate(sizeof(*worker));

	if (!worker)
		return false;
	worker->index = engine->worker_count;
	worker->flows =
		(struct flow_table){pages_allocate(flow_table_bytes(engine)), flow_table_buckets(engine->flows)};
	engine->workers[engine->worker_count++] = worker;
	rte_rcu_qsbr_thread_register(engine->readers, worker->index);
	return worker->flows.buckets;
}

struct engine *engine_create(unsigned worker_count, uint32_t flows, struct failure *failure)
{
	static forward_function *const paths[] = {forward_burst_baseline, forward_burst_avx2, forward_burst_avx512};

	if (worker_count < 1 || worker_count > MAX_WORKERS || flows > MAX_FLOWS) {
		failure_set(failure, "%u workers with %u flows each is out of range", worker_count, flows);
		return NULL;
	}
	struct engine *engine =
		aligned_alloc(RTE_CACHE_LINE_SIZE, sizeof(*engine) + rte_rcu_qsbr_get_memsize(MAX_WORKERS));
	bool granted = engine;

	if (granted) {
		*engine = (struct engine){.isa = isa_chosen(), .flows = flows, .readers = (void *)(engine + 1)};
		engine->forward = paths[engine->isa];
		rte_rcu_qsbr_init(engine->readers, MAX_WORKERS);
	}
	while (granted && engine->worker_count < worker_count)
		granted = add_worker(engine);
	if (granted)
		return engine;
	failure_set(failure, "not enough memory for %u flow tables of %u flows, at %d bytes a flow; lower node.flows",
		    worker_count, flows, BYTES_PER_FLOW);
	engine_free(engine);
	return NULL;
}

void engine_free(struct engine *engine)
{
	if (!engine)
		return;
	for (unsigned i = 0; i < engine->worker_count; i++) {
		pages_free(engine->workers[i]->flows.buckets, flow_table_bytes(engine));
		pages_free(engine->workers[i], sizeof(struct worker));
	}
	snapshot_free(engine->snapshot);
	free(engine);
}

static void sweep_workers(struct engine *engine, struct sweep sweep)
{
	sweep.last_tick = engine->now;
	for (unsigned i = 0; i < engine->worker_count; i++)
		sweep_flows(engine->workers[i]->flows, &sweep);
}

/* Clears what would mean something else under the next snapshot: entries and counters of recycled numbers, and with
 * another hash key every entry. */
static void purge(struct engine *engine, const struct snapshot *next)
{
	const bool rekeyed = engine->snapshot && engine->snapshot->seed != next->seed;
	const bool recycles = memchr(next->recycled, true, sizeof(next->recycled));

	if (rekeyed || recycles)
		sweep_workers(engine, (struct sweep){.snapshot = next, .purge_recycled = true, .purge_all = rekeyed});
	for (unsigned number = 0; recycles && number < NUMBER_LIMIT; number++)
		for (unsigned i = 0; next->recycled[number] && i < engine->worker_count; i++)
			engine->workers[i]->counters.backends[number] = (struct backend_counters){0};
}

bool engine_commit(struct engine *engine, const void *transaction, size_t size, struct failure *failure)
{
	struct snapshot *last = engine->snapshot, *next = snapshot_build(transaction, size, last, failure);

	if (!next)
		return false;
	purge(engine, next);
	__atomic_store_n(&engine->snapshot, next, __ATOMIC_RELEASE);
	/* Waiting inside DPDK would spin, and on a small machine keep a worker from the core that it needs. */
	const uint64_t grace_period = rte_rcu_qsbr_start(engine->readers);
	while (!rte_rcu_qsbr_check(engine->readers, grace_period, false))
		usleep(20);
	snapshot_free(last);
	return true;
}

void engine_advance(struct engine *engine, uint64_t now)
{
	if (now <= engine->now)
		return;
	if (engine->snapshot && now - engine->last_sweep >= SWEEP_TICKS) {
		sweep_workers(engine, (struct sweep){.snapshot = engine->snapshot, .elapsed_ticks = now - engine->now});
		engine->last_sweep = now;
	}
	engine->now = now;
}

static uint64_t read_counter(const uint64_t *counter)
{
	return __atomic_load_n(counter, __ATOMIC_RELAXED);
}

static void add_counters(struct report *report, const struct counters *counters, const struct snapshot *snapshot)
{
	for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
		report->verdicts[verdict] += read_counter(&counters->verdicts[verdict]);
	report->untracked_packets += read_counter(&counters->untracked_packets);
	for (uint32_t i = 0; i < snapshot->backend_count; i++) {
		report->backends[i].packets += read_counter(&counters->backends[snapshot->numbers[i]].packets);
		report->backends[i].bytes += read_counter(&counters->backends[snapshot->numbers[i]].bytes);
	}
}

bool engine_report(struct engine *engine, struct parcel *parcel, struct failure *failure)
{
	static uint64_t live[NUMBER_LIMIT];
	const struct snapshot *snapshot = engine->snapshot;

	if (!parcel_create(parcel, sizeof(struct report) + snapshot->backend_count * sizeof(struct backend_report),
			   failure))
		return false;
	struct report *report = parcel->bytes;
	report->backend_count = snapshot->backend_count;
	report->flow_capacity = (uint64_t)engine->flows * engine->worker_count;
	report->flow_table_bytes = flow_table_bytes(engine) * engine->worker_count;
	for (unsigned i = 0; i < engine->worker_count; i++)
		add_counters(report, &engine->workers[i]->counters, snapshot);

	memset(live, 0, sizeof(live));
	sweep_workers(engine, (struct sweep){.snapshot = snapshot, .live = live});
	for (uint32_t i = 0; i < snapshot->backend_count; i++) {
		if (snapshot->keepers[snapshot->numbers[i]] != SERVICE_NOT_OURS)
			report->backends[i].tracked_flows = live[snapshot->numbers[i]];
		report->tracked_flows += report->backends[i].tracked_flows;
	}
	return true;
}
