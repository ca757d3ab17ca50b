/* The slots to which hot_split and max_load send a flow in place of its own. Whether they do depends on a balancer's
 * load, but where to does not, so second chance can look there. */
#pragma once

#include "dataplane/contract/flow.h"
#include "dataplane/contract/load.h"

enum { TRIES_PER_WAY = 8, LIKELIEST_DIVERSIONS = 6 };

static inline uint64_t draw(uint64_t start, uint64_t turn)
{
	return XXH3_64bits_withSeed(&start, sizeof(start), turn);
}

/* A hot slot's ways are itself and the first slots with other owners in a sequence that its number decides. */
static inline uint32_t split_slot(const uint16_t *slots, uint32_t size, uint32_t slot, unsigned way_count,
				  uint64_t hash)
{
	const uint32_t pick = draw(hash, 0);
	const unsigned wanted = pick % way_count;
	uint32_t ways[MAX_WAYS] = {slot};
	unsigned found = 1;

	for (unsigned turn = 0; found <= wanted && turn < TRIES_PER_WAY * way_count; turn++) {
		const uint32_t candidate = slot_of_hash(draw(slot, turn), size);
		unsigned same = 0;

		while (same < found && slots[ways[same]] != slots[candidate])
			same++;
		if (same == found)
			ways[found++] = candidate;
	}
	return ways[wanted < found ? wanted : pick / way_count % found];
}

/* What max_load tries, from turn 1 on. */
static inline uint32_t further_slot(uint64_t hash, unsigned turn, uint32_t size)
{
	return slot_of_hash(draw(hash, turn), size);
}

/* Lists where a flow of this slot may have been sent, the likeliest first, and returns how many those are. */
static inline unsigned list_diversions(const struct load_rules *rules, const uint16_t *slots, uint32_t size,
				       uint32_t slot, uint64_t hash, uint32_t diversions[LIKELIEST_DIVERSIONS])
{
	unsigned count = 0;

	if (rules->hot_above)
		diversions[count++] = split_slot(slots, size, slot, rules->hot_ways, hash);
	for (unsigned turn = 1; rules->max_load && count < LIKELIEST_DIVERSIONS; turn++)
		diversions[count++] = further_slot(hash, turn, size);
	return count;
}
