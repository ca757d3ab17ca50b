/* The third stage: new flows, and flows whose entries are not established, not in their own bucket, or out of date. */
#include "dataplane/path/follow.h"
#include "dataplane/path/stages.h"
#include "dataplane/path/vacancy.h"

/* Flows follow a backend's address. So when services are split or merged, an entry passes to the number that its
 * address has in the packet's service. Returns false for an entry of another service's flow, which matched by chance.
 */
static bool adopt(struct entry entry, const struct packet *packet, const struct snapshot *snapshot)
{
	uint16_t *number = &entry.bucket->numbers[entry.lane];
	const uint64_t key = snapshot->services[packet->match.service].key;
	const struct number_record *record = &snapshot->numbering->records[*number];

	if (record->service_key == key)
		return true;
	const uint16_t own = numbering_find(snapshot->numbering, key, &record->address);
	if (snapshot->keepers[own] != packet->match.service)
		return false;
	*number = own;
	return true;
}

/* Finds the flow's entry, if it has one, and says whether the packet follows it. */
HOT_INLINE enum choice consult_entries(struct entry *entry, const struct packet *packet,
				       const struct snapshot *snapshot, uint32_t now)
{
	struct bucket *neighbour = bucket_neighbour(packet->bucket);
	const uint32_t tag = tag_of_hash(packet->hash, 0);
	unsigned lanes = bucket_match(packet->bucket, tag, STATE_MASK) | bucket_match(neighbour, tag, STATE_MASK)
										 << LANES;

	for (; lanes; lanes &= lanes - 1) {
		const unsigned lane = __builtin_ctz(lanes);
		const struct entry found = {lane < LANES ? packet->bucket : neighbour, lane % LANES};
		const uint16_t *number = &found.bucket->numbers[found.lane];

		if (entry_state(found) == FLOW_FREE ||
		    (snapshot->keepers[*number] != packet->match.service && !adopt(found, packet, snapshot)))
			continue;
		*entry = found;
		if (snapshot->keepers[*number] != packet->match.service)
			return CHOICE_MOVED;
		return follow_entry(found, packet, snapshot, now);
	}
	return CHOICE_NEW;
}

/* Puts the flow on probation, in the entry that it had or else in a new one. */
HOT_INLINE bool remember(struct entry entry, const struct packet *packet, uint16_t number, uint32_t now)
{
	const enum flow_state kind = packet->tcp_flags & TH_SYN	       ? FLOW_OPENING
				     : packet->protocol == IPPROTO_UDP ? FLOW_DATAGRAM
								       : FLOW_STREAM;

	if (!entry.bucket)
		entry = find_vacancy(packet->bucket, packet->hash, kind, now);
	if (!entry.bucket)
		return false;
	entry.bucket->numbers[entry.lane] = number;
	entry_set(entry, packet->hash, kind, stamp_birth(now));
	return true;
}

HOT_INLINE uint16_t choose(const struct undecided *undecided, const struct snapshot *snapshot,
			   struct counters *counters, uint32_t now)
{
	struct packet *packet = undecided->packet;
	const bool tracks = packet->match.timeout;
	struct entry entry = {0};

	packet->notes.choice = tracks ? consult_entries(&entry, packet, snapshot, now) : CHOICE_UNTRACKED;
	if (entry.bucket && packet->notes.choice == CHOICE_TRACKED)
		return entry.bucket->numbers[entry.lane];

	const uint16_t number = snapshot->services[packet->match.service].numbers[*undecided->slot];
	if (unlikely(number == NO_NUMBER)) {
		packet->notes.verdict = VERDICT_NO_BACKEND;
	} else if (tracks && unlikely(!remember(entry, packet, number, now))) {
		packet->notes.choice = CHOICE_NO_ROOM;
		counters->untracked_packets++;
	}
	return number;
}

void choose_backends(struct burst *burst, const struct snapshot *snapshot, struct counters *counters)
{
	const struct undecided *end = burst->undecided + burst->undecided_count;
	const uint32_t now = burst->now;

	for (const struct undecided *undecided = burst->undecided; undecided < end; undecided++)
		assign_backend(undecided->packet, choose(undecided, snapshot, counters, now), snapshot, counters);
}
