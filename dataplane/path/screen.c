#include "dataplane/path/classify.h"
#include "dataplane/path/optional.h"

enum { STEPS_AT_ONCE = 3 };

/* A queue pair is the connection: it may use many source ports, and share them with others. */
static void hash_queue_pair(struct packet *packet, const struct snapshot *snapshot, struct flow_table flows)
{
	const enum family family = packet->notes.family;
	const uint8_t *payload;

	if (udp_payload(packet, &payload) < ROCE_HEADER_SIZE ||
	    get_16(payload - sizeof(struct udphdr) + offsetof(struct udphdr, uh_dport)) != ROCE_PORT)
		return;
	const struct match match = packet->match;

	set_hash(packet,
		 affinity_hash(snapshot->seed, AFFINITY_ROCE, family, ip_addresses(packet->ip, family),
			       payload + QUEUE_PAIR_OFFSET),
		 flows);
	admit_packet(packet, &match);
	__builtin_prefetch(packet->bucket);
}

void screen_packets(struct worker *worker, const struct snapshot *snapshot)
{
	struct burst *burst = &worker->burst;
	struct filter_search searches[BURST_SIZE];
	struct packet *searched[BURST_SIZE];
	uint32_t count = 0, widest = 0;

	for (struct packet *packet = burst->packets; packet < burst->packets + burst->count; packet++) {
		if (packet->notes.verdict != VERDICT_FORWARDED)
			continue;
		const struct snapshot_service *service = &snapshot->services[packet->match.service];
		const enum family family = packet->notes.family;

		if (service->affinity == AFFINITY_ROCE)
			hash_queue_pair(packet, snapshot, worker->flows);
		if (!service->filters[family].count)
			continue;
		searches[count] = snapshot_filter_search(snapshot, service, family, ip_addresses(packet->ip, family));
		widest = RTE_MAX(widest, searches[count].count);
		searched[count++] = packet;
	}
	/* A few steps of each search in turn: the processor then has several under way while each waits for memory. */
	for (uint32_t steps_left = widest > 1 ? rte_log2_u32(widest) : 0; steps_left;
	     steps_left -= RTE_MIN(steps_left, (uint32_t)STEPS_AT_ONCE)) {
		for (uint32_t i = 0; i < count; i++) {
			struct filter_search search = searches[i];

			for (unsigned step = 0; step < STEPS_AT_ONCE; step++)
				filter_step(&search);
			searches[i].place = search.place;
			searches[i].count = search.count;
		}
	}
	for (uint32_t i = 0; i < count; i++)
		if (filter_denies(searches[i]))
			stop_packet(searched[i], VERDICT_DENIED);
}
