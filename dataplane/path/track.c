/* The second stage: established flows that are in their first bucket, which is nearly all traffic.
 *
 * Packets of one flow must meet its entry in their order. That holds because a flow with one packet left for the next
 * stage has no entry that this stage would accept for a later one. */
#include "dataplane/path/follow.h"
#include "dataplane/path/slot.h"
#include "dataplane/path/stages.h"

HOT_INLINE bool recall(struct packet *packet, const struct snapshot *snapshot, struct counters *counters, uint32_t now)
{
	const unsigned lanes = bucket_match(packet->bucket, tag_of_hash(packet->hash, FLOW_ESTABLISHED), 0);

	if (unlikely(!lanes))
		return false;
	const struct entry entry = {packet->bucket, __builtin_ctz(lanes)};
	const uint16_t number = entry.bucket->numbers[entry.lane];
	if (unlikely(snapshot->keepers[number] != packet->match.service))
		return false;
	/* Only a flow's first packet in each second has anything to write. */
	const bool fresh = entry.bucket->stamps[entry.lane] == stamp_deadline(now, packet->match.timeout);
	if (unlikely(!fresh || packet->tcp_flags) &&
	    follow_proven(entry, packet, snapshot, now, false) != CHOICE_TRACKED)
		return false;
	assign_backend(packet, number, snapshot, counters);
	return true;
}

void recall_flows(struct worker *worker, const struct snapshot *snapshot)
{
	struct burst *burst = &worker->burst;
	struct counters *counters = &worker->counters;
	struct undecided *undecided = burst->undecided;
	const uint32_t now = burst->now;

	for (struct packet *packet = burst->packets, *end = packet + burst->count; packet < end; packet++) {
		if (recall(packet, snapshot, counters, now))
			continue;
		if (unlikely(packet->notes.verdict != VERDICT_FORWARDED)) {
			assign_backend(packet, NO_NUMBER, snapshot, counters);
			continue;
		}
		const struct snapshot_service *service = &snapshot->services[packet->match.service];
		const uint16_t *slot =
			&service->slots[slot_of_hash(slot_hash(packet, service, snapshot), service->table_size)];
		struct bucket *second =
			packet->match.timeout ? second_bucket_of_hash(worker->flows, packet->hash) : packet->bucket;

		__builtin_prefetch(slot);
		__builtin_prefetch(second);
		*undecided = (struct undecided){packet, second, slot, service->numbers};
		undecided++;
	}
	burst->undecided_count = undecided - burst->undecided;
}
