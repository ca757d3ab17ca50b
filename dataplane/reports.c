#include "dataplane/reports.h"

#include "dataplane/path/entries.h"

static uint64_t read_counter(const uint64_t *counter)
{
	return __atomic_load_n(counter, __ATOMIC_RELAXED);
}

static void add_counters(struct report *report, const struct counters *counters, const struct snapshot *snapshot)
{
	for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
		report->verdicts[verdict] += read_counter(&counters->verdicts[verdict]);
	report->fragmented_packets += read_counter(&counters->fragmented_packets);
	report->untracked_packets += read_counter(&counters->untracked_packets);
	for (uint32_t i = 0; i < snapshot->backend_count; i++) {
		report->backends[i].packets += read_counter(&counters->backends[snapshot->numbers[i]].packets);
		report->backends[i].bytes += read_counter(&counters->backends[snapshot->numbers[i]].bytes);
	}
}

static void add_flows(struct report *report, struct engine *engine)
{
	const uint64_t *live = engine_count_flows(engine)->live;
	const struct snapshot *snapshot = engine->snapshot;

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
		report->evicted_datagrams += read_counter(&engine->workers[i]->fragments.evicted_datagrams);
		add_counters(report, &engine->workers[i]->counters, snapshot);
	}
	if (count_flows)
		add_flows(report, engine);
	if (snapshot->policies.watch_load)
		watch_report(engine->watch, snapshot, report);
	return true;
}

static struct tracking foresee(const struct engine *engine, const struct inquiry *inquiry, const struct flow *flow)
{
	const struct snapshot *snapshot = engine->snapshot;

	if (inquiry->service >= SERVICE_NOT_LISTENING || !snapshot->policies.of_service[inquiry->service].steers)
		return (struct tracking){0};

	const struct snapshot_service *service = &snapshot->services[inquiry->service];
	const uint16_t *slots = snapshot_slots_for(snapshot, inquiry->service, flow->source.family, flow->source.bytes);
	const uint32_t slot =
		slot_of_hash(flow_slot_hash(snapshot->seed, service->affinity, flow, NULL), service->table_size);
	const struct diversion diversion =
		divert_flow(&engine->watch->flags, snapshot, inquiry->service, slots, slot, inquiry->hash);

	return (struct tracking){.choice = diversion.choice,
				 .instead = snapshot->places[service->numbers[slots[diversion.slot]]]};
}

struct tracking report_flow(const struct engine *engine, const struct flow *flow)
{
	const struct snapshot *snapshot = engine->snapshot;
	const struct elders *elders = flow_store_elders(engine->store);
	const struct match match =
		listen_match(snapshot->listens, &flow->destination, flow->protocol, flow->destination_port);
	const struct inquiry inquiry = {snapshot, flow_hash(snapshot->seed, flow), match.service, flow->protocol,
					engine->now};
	const unsigned count = match.service >= SERVICE_NOT_LISTENING || !match.timeout
				       ? 0
				       : engine->worker_count + (elders ? elders->count : 0);
	const struct tracking if_new = foresee(engine, &inquiry, flow);

	for (unsigned i = 0; i < count; i++) {
		const bool own = !elders || i < engine->worker_count;
		struct entry entry;
		const uint16_t number = entries_find(own ? engine->tables[i] : elders->tables[i - engine->worker_count],
						     &inquiry, &entry);

		if (number != NO_NUMBER)
			return (struct tracking){true,		entry_state(entry) == FLOW_ESTABLISHED,
						 own ? i : 0,	snapshot->places[number],
						 if_new.choice, if_new.instead};
	}
	return if_new;
}
