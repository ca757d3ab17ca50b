/* The measures of a table, and the fingerprints that docs/tables.md pins. */
#include "dataplane/contract/flow.h"
#include "tests/unit/tables/samples.h"

#include <stdio.h>

static const struct member abc[] = {{"a", 1}, {"b", 2}, {"c", 3}};

TEST(slots_are_counted_for_every_member)
{
	static const uint16_t slots[] = {2, 0, 2, 2, 0};
	static const uint32_t expected[] = {2, 0, 3};
	const struct recipe recipe = {.size = 5, .members = abc, .member_count = 3};
	uint32_t counts[] = {9, 9, 9};

	table_count_slots(&recipe, slots, counts);
	assert_memory_equal(counts, expected, sizeof(expected));
}

TEST(a_move_to_or_from_the_changed_member_is_not_needless)
{
	static const uint16_t before[] = {0, 1, 2, 0, 2, 1, 0}, after[] = {0, 0, 1, 2, 0, 1, 2};

	assert_int_equal(table_needless_moves(before, after, 7, 1), 3);
}

TEST(a_fingerprint_depends_on_the_names_in_the_slots_alone)
{
	static const struct member ac[] = {{"a", 50}, {"c", 7}}, ad[] = {{"a", 50}, {"d", 7}};
	static const uint16_t of_three[] = {0, 2, 2}, of_two[] = {0, 1, 1};
	const struct recipe three = {.seed = 1, .size = 3, .members = abc, .member_count = 3};
	const struct recipe two = {.seed = 2, .size = 3, .slack = 100, .members = ac, .member_count = 2};
	const struct recipe renamed = {.seed = 2, .size = 3, .slack = 100, .members = ad, .member_count = 2};

	assert_int_equal(table_fingerprint(&two, of_two), table_fingerprint(&three, of_three));
	assert_int_not_equal(table_fingerprint(&two, of_two), table_fingerprint(&renamed, of_two));
}

TEST(swapping_two_slots_changes_the_fingerprint)
{
	struct sample sample = equal_sample(&maglev_scheduler, 4093, 10);

	fill_sample(&sample);
	for (uint32_t slot = 1; slot < sample.recipe.size; slot++) {
		const uint64_t before = table_fingerprint(&sample.recipe, sample.slots);
		const uint16_t first = sample.slots[0], other = sample.slots[slot];

		sample.slots[0] = other;
		sample.slots[slot] = first;
		assert_int_equal(table_fingerprint(&sample.recipe, sample.slots) == before, first == other);
	}
	free_sample(&sample);
}

static int compare_members(const void *left, const void *right)
{
	return strcmp(((const struct member *)left)->name, ((const struct member *)right)->name);
}

/* The values come from the implementation in tests/replay/test_table_format.py. */
TEST(tables_have_their_pinned_fingerprints)
{
	static const char key[] = "halbach test vectors";
	static const struct {
		const struct scheduler *scheduler;
		uint32_t size, slack;
		bool rising;
		uint64_t fingerprint;
	} vectors[] = {
		{&maglev_scheduler, DEFAULT_TABLE_SIZE, 0, false, 0x41ac9f38c62a9c29},
		{&maglev_scheduler, DEFAULT_TABLE_SIZE, 0, true, 0x047a08d862fcae6a},
		{&maglev_scheduler, DEFAULT_TABLE_SIZE, 150, true, 0x0a73f6102131beed},
		{&maglev_scheduler, 101, 0, true, 0xb2b68b319b7e484e},
		{&maglev_classic_scheduler, DEFAULT_TABLE_SIZE, 0, false, 0x0314159da82d706f},
		{&maglev_classic_scheduler, DEFAULT_TABLE_SIZE, 0, true, 0x4a1498fcf529e188},
	};

	for (size_t vector = 0; vector < COUNT(vectors); vector++) {
		struct sample sample = equal_sample(vectors[vector].scheduler, vectors[vector].size, 100);

		sample.recipe.seed = seed_from_key(key, strlen(key));
		sample.recipe.slack = vectors[vector].slack;
		for (unsigned i = 0; i < 100; i++) {
			snprintf(sample.names[i], NAME_ROOM, "web-%u", i + 1);
			sample.members[i].weight = vectors[vector].rising ? i + 1 : 100;
		}
		qsort(sample.members, 100, sizeof(*sample.members), compare_members);
		fill_sample(&sample);
		assert_int_equal(table_fingerprint(&sample.recipe, sample.slots), vectors[vector].fingerprint);
		free_sample(&sample);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(slots_are_counted_for_every_member),
		cmocka_unit_test(a_move_to_or_from_the_changed_member_is_not_needless),
		cmocka_unit_test(a_fingerprint_depends_on_the_names_in_the_slots_alone),
		cmocka_unit_test(swapping_two_slots_changes_the_fingerprint),
		cmocka_unit_test(tables_have_their_pinned_fingerprints),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
