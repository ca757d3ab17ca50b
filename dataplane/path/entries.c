#include "dataplane/path/entries.h"

#include "dataplane/path/vacancy.h"
#include "dataplane/sweep.h"

uint16_t entries_find(struct flow_table table, const struct inquiry *inquiry, struct entry *entry)
{
	const struct snapshot *snapshot = inquiry->snapshot;
	const struct sweep sweep = {.snapshot = snapshot, .last_tick = inquiry->now};
	const struct buckets buckets = buckets_of_hash(table, inquiry->hash);

	for (unsigned lanes = buckets_match(buckets, inquiry->hash); lanes; lanes &= lanes - 1) {
		*entry = buckets_entry(buckets, __builtin_ctz(lanes));
		uint16_t number = entry->bucket->numbers[entry->lane];

		if (!snapshot_keeps(snapshot, number, inquiry->service, inquiry->protocol))
			number = snapshot_number_in(snapshot, inquiry->service, number);
		if (snapshot_keeps(snapshot, number, inquiry->service, inquiry->protocol) &&
		    entry_is_live(*entry, &sweep))
			return number;
	}
	return NO_NUMBER;
}

uint16_t entries_find_elsewhere(const struct worker *worker, const struct inquiry *inquiry)
{
	const struct elders *elders = __atomic_load_n(&worker->elders, __ATOMIC_ACQUIRE);
	uint16_t number = NO_NUMBER;
	struct entry entry;

	for (unsigned i = 0; i < worker->peer_count && number == NO_NUMBER; i++)
		if (i != worker->index)
			number = entries_find(worker->peers[i], inquiry, &entry);
	for (unsigned i = 0; elders && i < elders->count && number == NO_NUMBER; i++)
		number = entries_find(elders->tables[i], inquiry, &entry);
	return number;
}

void entries_impose(struct worker *worker, const struct inquiry *inquiry, uint16_t number)
{
	const enum flow_state kind = inquiry->protocol == IPPROTO_UDP ? FLOW_DATAGRAM : FLOW_STREAM;
	struct entry entry;

	if (entries_find(worker->flows, inquiry, &entry) != NO_NUMBER) {
		entry.bucket->numbers[entry.lane] = number;
		return;
	}
	entry = find_vacancy(buckets_of_hash(worker->flows, inquiry->hash), inquiry->hash, kind,
			     worker_ranking(worker));
	if (!entry.bucket)
		return;
	entry.bucket->numbers[entry.lane] = number;
	entry_set(entry, inquiry->hash, kind, stamp_birth(inquiry->now));
}
