/* Maglev's permutations: each backend visits every slot of a table of prime size, in an order that its name decides. */
#pragma once

#include "control/tables/hashes.h"
#include "control/tables/scheduler.h"

struct permutation {
	uint32_t slot; /* the next one to visit */
	uint32_t skip;
};

static inline struct permutation permutation_of(const struct recipe *recipe, const char *name)
{
	const uint64_t hash = name_hash(name, recipe->seed);

	return (struct permutation){
		.slot = (uint32_t)hash % recipe->size,
		.skip = (uint32_t)(hash >> 32) % (recipe->size - 1) + 1,
	};
}

/* slot modulo size, if it is less than twice that. */
static inline uint32_t wrap_slot(uint32_t slot, uint32_t size)
{
	return slot >= size ? slot - size : slot;
}

/* How many steps of this skip lead from a slot to the next one up, by Euclid's algorithm. */
static inline uint32_t inverse_of(uint32_t skip, uint32_t size)
{
	int32_t inverse = 1, inverse_before = 0;

	for (uint32_t rest = skip, rest_before = size; rest > 1;) {
		const uint32_t next_rest = rest_before % rest;
		const int32_t next_inverse = inverse_before - (int32_t)(rest_before / rest) * inverse;

		rest_before = rest;
		rest = next_rest;
		inverse_before = inverse;
		inverse = next_inverse;
	}
	return wrap_slot(inverse + size, size);
}
