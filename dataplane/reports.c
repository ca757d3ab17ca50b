#include "dataplane/reports.h"

#include "dataplane/sweep.h"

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

static void add_flows(struct report *report, struct engine *engine)
{
	static uint64_t live[NUMBER_LIMIT];
	const struct snapshot *snapshot = engine->snapshot;

	memset(live, 0, sizeof(live));
	engine_count_flows(engine, live);
	for (uint32_t i = 0; i < snapshot->backend_count; i++) {
		if (snapshot->keepers[snapshot->numbers[i]] != SERVICE_NOT_OURS)
			report->backends[i].tracked_flows = live[snapshot->numbers[i]];
		report->tracked_flows += report->backends[i].tracked_flows;
	}
}

bool report_counters(struct engine *engine, bool count_flows, struct parcel *parcel, struct failure *failure)
{
	const struct snapshot *snapshot = engine->snapshot;

	if (!parcel_create(parcel, sizeof(struct report) + snapshot->backend_count * sizeof(struct backend_report),
			   failure))
		return false;
	struct report *report = parcel->bytes;
	report->backend_count = snapshot->backend_count;
	for (unsigned i = 0; i < engine->worker_count; i++) {
		report->flow_capacity += engine->flows;
		report->flow_table_bytes += engine->workers[i]->flows.bucket_count * sizeof(struct bucket);
		add_counters(report, &engine->workers[i]->counters, snapshot);
	}
	if (count_flows)
		add_flows(report, engine);
	return true;
}

static bool find_in_table(const struct engine *engine, struct flow_table table, const struct flow *flow,
			  uint16_t service, struct tracking *tracking)
{
	const struct snapshot *snapshot = engine->snapshot;
	const struct sweep sweep = {.snapshot = snapshot, .last_tick = engine->now};
	const uint64_t hash = flow_hash(snapshot->seed, flow);
	const struct buckets buckets = buckets_of_hash(table, hash);

	for (unsigned lanes = buckets_match(buckets, hash); lanes; lanes &= lanes - 1) {
		const struct entry entry = buckets_entry(buckets, __builtin_ctz(lanes));
		const uint16_t number = snapshot_number_in(snapshot, service, entry.bucket->numbers[entry.lane]);

		if (snapshot_keeps(snapshot, number, service, flow->protocol) && entry_is_live(entry, &sweep)) {
			tracking->tracked = true;
			tracking->established = entry_state(entry) == FLOW_ESTABLISHED;
			tracking->backend = snapshot->places[number];
			return true;
		}
	}
	return false;
}

struct tracking report_flow(const struct engine *engine, const struct flow *flow)
{
	const struct elders *elders = flow_store_elders(engine->store);
	const struct match match =
		listen_match(engine->snapshot->listens, &flow->destination, flow->protocol, flow->destination_port);
	struct tracking tracking = {0};

	if (match.service >= SERVICE_NOT_LISTENING || !match.timeout)
		return tracking;
	for (; tracking.worker < engine->worker_count; tracking.worker++)
		if (find_in_table(engine, engine->workers[tracking.worker]->flows, flow, match.service, &tracking))
			return tracking;
	tracking.worker = 0;
	for (unsigned i = 0; elders && i < elders->count && !tracking.tracked; i++)
		find_in_table(engine, elders->tables[i], flow, match.service, &tracking);
	return tracking;
}
