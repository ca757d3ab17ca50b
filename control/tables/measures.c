#include "control/tables/measures.h"

#include "control/memory.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

void table_count_slots(const struct recipe *recipe, const uint16_t *slots, uint32_t *counts)
{
	memset(counts, 0, recipe->member_count * sizeof(*counts));
	for (uint32_t slot = 0; slot < recipe->size; slot++)
		counts[slots[slot]]++;
}

uint64_t table_fingerprint(const struct recipe *recipe, const uint16_t *slots)
{
	uint64_t *names = allocate(recipe->member_count, sizeof(*names));
	uint64_t fingerprint = 0;

	for (uint32_t i = 0; i < recipe->member_count; i++)
		names[i] = XXH3_64bits(recipe->members[i].name, strlen(recipe->members[i].name));
	for (uint32_t slot = 0; slot < recipe->size; slot++)
		fingerprint = fingerprint * XXH_PRIME64_1 + names[slots[slot]];
	free(names);
	return fingerprint;
}
