#include "control/tables/measures.h"

#include "control/memory.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

enum { CHUNK_SLOTS = 2048 }; /* their hashes stay in the first-level cache */

void table_count_slots(const struct recipe *recipe, const uint16_t *slots, uint32_t *counts)
{
	memset(counts, 0, recipe->member_count * sizeof(*counts));
	for (uint32_t slot = 0; slot < recipe->size; slot++)
		counts[slots[slot]]++;
}

uint64_t table_fingerprint(const struct recipe *recipe, const uint16_t *slots)
{
	uint64_t *names = allocate(recipe->member_count, sizeof(*names));
	XXH3_state_t state;

	for (uint32_t i = 0; i < recipe->member_count; i++)
		names[i] = XXH3_64bits(recipe->members[i].name, strlen(recipe->members[i].name));
	XXH3_64bits_reset(&state);
	for (size_t first = 0; first < recipe->size; first += CHUNK_SLOTS) {
		const size_t count = recipe->size - first < CHUNK_SLOTS ? recipe->size - first : CHUNK_SLOTS;
		uint64_t chunk[CHUNK_SLOTS];

#pragma GCC unroll 8
		for (size_t i = 0; i < count; i++)
			chunk[i] = names[slots[first + i]];
		XXH3_64bits_update(&state, chunk, count * sizeof(*chunk));
	}
	free(names);
	return XXH3_64bits_digest(&state);
}

uint32_t table_needless_moves(const uint16_t *before, const uint16_t *after, uint32_t size, uint16_t changed)
{
	uint32_t moves = 0;

	for (uint32_t slot = 0; slot < size; slot++)
		moves += before[slot] != after[slot] && before[slot] != changed && after[slot] != changed;
	return moves;
}
