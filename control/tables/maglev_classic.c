/* The fill of the Maglev paper (Eisenbud et al., NSDI 2016): backends take turns, and in its turn each walks on until
 * it finds a free slot. It is the baseline that the paced fill is timed against, so it is kept tight. */
#include "control/memory.h"
#include "control/tables/maglev.h"
#include "control/tables/permutation.h"
#include "control/tables/quotas.h"

#include <stdlib.h>

/* Whose turn it is, in a list that repeats until the table is full. */
struct turns {
	uint16_t *members;
	uint32_t count;
};

static struct turns equal_turns(const struct recipe *recipe)
{
	struct turns turns = {.members = allocate(recipe->member_count, sizeof(*turns.members))};

	for (uint32_t i = 0; i < recipe->member_count; i++)
		if (recipe->members[i].weight)
			turns.members[turns.count++] = i;
	return turns;
}

/* Turn n of a member's quota is in round n * heaviest / weight, which is less than the table's size. Sorting the turns
 * by round, unlike asking every member in every round, costs the same however uneven the weights are. */
static struct turns weighted_turns(const struct recipe *recipe, uint64_t heaviest)
{
	struct turns turns = {.members = allocate(recipe->size, sizeof(*turns.members)), .count = recipe->size};
	const uint32_t round_count = recipe->size * heaviest / total_weight(recipe) + 1;
	uint32_t *starts = allocate(round_count + 1, sizeof(*starts));
	uint32_t *rounds = allocate(recipe->size, sizeof(*rounds));
	uint32_t *quotas = quotas_of(recipe);

	for (uint32_t i = 0, turn = 0; i < recipe->member_count; i++)
		for (uint32_t n = 0, weight = recipe->members[i].weight; weight && n < quotas[i]; n++, turn++) {
			rounds[turn] = n * heaviest / weight;
			starts[rounds[turn] + 1]++;
		}
	for (uint32_t round = 1; round < round_count; round++)
		starts[round] += starts[round - 1];
	for (uint32_t i = 0, turn = 0; i < recipe->member_count; i++)
		for (uint32_t n = 0; n < quotas[i]; n++, turn++)
			turns.members[starts[rounds[turn]]++] = i;
	free(quotas);
	free(rounds);
	free(starts);
	return turns;
}

static struct turns turns_of(const struct recipe *recipe)
{
	uint32_t lightest = UINT32_MAX, heaviest = 0;

	for (uint32_t i = 0; i < recipe->member_count; i++) {
		const uint32_t weight = recipe->members[i].weight;

		if (weight && weight < lightest)
			lightest = weight;
		if (weight > heaviest)
			heaviest = weight;
	}
	return lightest == heaviest ? equal_turns(recipe) : weighted_turns(recipe, heaviest);
}

static void fill(const struct recipe *recipe, uint16_t *slots)
{
	const uint32_t size = recipe->size;
	const struct turns turns = turns_of(recipe);
	struct permutation *permutations = allocate(recipe->member_count, sizeof(*permutations));

	for (uint32_t i = 0; i < recipe->member_count; i++)
		permutations[i] = permutation_of(recipe, recipe->members[i].name);
	memset(slots, 0xff, size * sizeof(*slots));
	for (uint32_t filled = 0; filled < size;)
		for (uint32_t turn = 0; turn < turns.count && filled < size; turn++, filled++) {
			const uint16_t member = turns.members[turn];
			const uint32_t skip = permutations[member].skip;
			uint32_t slot = permutations[member].slot;

			while (slots[slot] != UINT16_MAX)
				slot = wrap_slot(slot + skip, size);
			slots[slot] = member;
			permutations[member].slot = wrap_slot(slot + skip, size);
		}
	free(permutations);
	free(turns.members);
}

const struct scheduler maglev_classic_scheduler = {
	.name = "maglev-classic", .default_size = DEFAULT_TABLE_SIZE, .needs_prime = true, .fill = fill};
