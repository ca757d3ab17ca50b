/* maglev-classic is the fill of the paper. */
#include "control/memory.h"
#include "control/tables/permutation.h"
#include "tests/unit/tables/samples.h"

#include <stdio.h>

/* The paper's example gives offsets and skips, so look for names that have them. */
static struct sample sample_of_the_paper(void)
{
	static const struct permutation wanted[] = {{3, 4}, {0, 2}, {3, 1}};
	struct sample sample = equal_sample(&maglev_classic_scheduler, 7, 3);

	for (unsigned i = 0; i < 3; i++)
		for (uint16_t attempt = 0;; attempt++) {
			snprintf(sample.names[i], NAME_ROOM, "B%u-%u", i + 1, attempt);

			const struct permutation found = permutation_of(&sample.recipe, sample.names[i]);

			if (found.slot == wanted[i].slot && found.skip == wanted[i].skip)
				break;
		}
	return sample;
}

TEST(the_example_of_the_paper_comes_out)
{
	enum { B1, B2, B3 };
	static const uint16_t with_all[] = {B2, B1, B2, B1, B3, B3, B1}, without_b2[] = {B1, B1, B1, B1, B3, B3, B3};
	struct sample sample = sample_of_the_paper();

	fill_sample(&sample);
	assert_memory_equal(sample.slots, with_all, sizeof(with_all));
	sample.members[B2].weight = 0;
	fill_sample(&sample);
	assert_memory_equal(sample.slots, without_b2, sizeof(without_b2));
	free_sample(&sample);
}

/* By hand: the quotas are 2, 1 and 4, and the turns B1 B2 B3, B3, B1 B3, B3. */
TEST(turns_come_in_proportion_to_weight)
{
	enum { B1, B2, B3 };
	static const uint16_t expected[] = {B2, B1, B3, B1, B3, B3, B3};
	struct sample sample = sample_of_the_paper();

	sample.members[B1].weight = 2;
	sample.members[B2].weight = 1;
	sample.members[B3].weight = 4;
	fill_sample(&sample);
	assert_memory_equal(sample.slots, expected, sizeof(expected));
	free_sample(&sample);
}

static uint16_t *fill_as_the_paper(const struct recipe *recipe)
{
	uint16_t *slots = allocate(recipe->size, sizeof(*slots));
	bool *taken = allocate(recipe->size, sizeof(*taken));
	uint64_t *next = allocate(recipe->member_count, sizeof(*next));

	for (uint32_t turn = 0; turn < recipe->size; turn++) {
		const uint32_t member = turn % recipe->member_count;
		const struct permutation permutation = permutation_of(recipe, recipe->members[member].name);
		uint32_t slot;

		do
			slot = (permutation.slot + next[member]++ * permutation.skip) % recipe->size;
		while (taken[slot]);
		taken[slot] = true;
		slots[slot] = member;
	}
	free(next);
	free(taken);
	return slots;
}

TEST(equal_weights_give_the_table_of_the_paper)
{
	for (unsigned trial = 0; trial < 200; trial++) {
		struct sample sample = random_sample(&maglev_classic_scheduler, DEFAULT_TABLE_SIZE, 1000);
		uint16_t *expected = fill_as_the_paper(&sample.recipe);

		for (uint32_t i = 0; i < sample.recipe.member_count; i++)
			sample.members[i].weight = trial + 1;
		fill_sample(&sample);
		assert_memory_equal(sample.slots, expected, sample.recipe.size * sizeof(*expected));
		free(expected);
		free_sample(&sample);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_example_of_the_paper_comes_out),
		cmocka_unit_test(turns_come_in_proportion_to_weight),
		cmocka_unit_test(equal_weights_give_the_table_of_the_paper),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
