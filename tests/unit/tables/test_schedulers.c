/* The defining property of each scheduler beyond Maglev's. */
#include "control/tables/quotas.h"
#include "tests/unit/tables/samples.h"

enum { TRIALS = 30, SIZE = 4093, GROUPS = 5 };

static struct sample listed_sample(const struct scheduler *scheduler, uint32_t size, uint32_t count, bool mixed)
{
	static char *const groups[GROUPS] = {NULL, "a", "b", "c", "d"};
	struct sample sample = equal_sample(scheduler, size, count);

	sample.recipe.points = DEFAULT_POINTS;
	for (uint32_t i = 0; i < count; i++) {
		struct member *member = &sample.members[i];

		member->weight = member->configured_weight = mixed ? 1 + random_below(200) : USUAL_WEIGHT;
		member->placement = (struct placement){i, groups[i % GROUPS]};
	}
	return sample;
}

/* Within five standard deviations, if the share is made of so many independent draws. */
static void assert_share(uint32_t count, double expected, double draws)
{
	const double error = count / expected - 1;

	assert_true(error * error * draws < 25);
}

static void assert_weighted_shares(struct sample *sample)
{
	fill_sample(sample);
	for (uint32_t i = 0; i < sample->recipe.member_count; i++) {
		const double due =
			(double)sample->recipe.size * sample->members[i].weight / total_weight(&sample->recipe);

		if (due)
			assert_share(sample->counts[i], due, due);
		else
			assert_int_equal(sample->counts[i], 0);
	}
}

TEST(a_change_of_one_weight_moves_slots_only_to_or_from_that_member)
{
	const struct scheduler *const minimal[] = {&ring_scheduler, &rendezvous_scheduler, &slots_scheduler};

	for (unsigned trial = 0; trial < 3 * TRIALS; trial++) {
		struct sample sample = listed_sample(minimal[trial % 3], SIZE, 2 + random_below(60), true);
		const uint16_t changed = random_below(sample.recipe.member_count);
		uint16_t *before = table_of(&sample);
		const uint32_t had = sample.counts[changed];
		const bool removed = trial % 2;

		sample.members[changed].weight *= removed ? 0 : 30;
		fill_sample(&sample);
		assert_int_equal(table_needless_moves(before, sample.slots, SIZE, changed), 0);
		assert_true(removed ? !sample.counts[changed] : sample.counts[changed] > had);
		free(before);
		free_sample(&sample);
	}
}

TEST(rendezvous_shares_follow_the_weights)
{
	for (uint32_t count = 2; count <= 512; count *= 2) {
		struct sample sample = listed_sample(&rendezvous_scheduler, DEFAULT_TABLE_SIZE, count, count < 100);

		assert_weighted_shares(&sample);
		free_sample(&sample);
	}
}

TEST(the_spread_of_a_ring_is_one_over_the_root_of_its_points)
{
	for (uint32_t points = 1; points <= 125; points *= 5) {
		struct sample sample = listed_sample(&ring_scheduler, 1048573, 1000, false);
		double variance = 0;

		sample.recipe.points = points;
		fill_sample(&sample);
		for (uint32_t i = 0; i < 1000; i++)
			variance += (sample.counts[i] / 1048.573 - 1) * (sample.counts[i] / 1048.573 - 1) / 1000;
		assert_in_range(100 * variance * points, 75, 130);
		free_sample(&sample);
	}
}

TEST(a_ring_past_its_limit_keeps_its_proportions)
{
	struct sample sample = listed_sample(&ring_scheduler, DEFAULT_TABLE_SIZE, 3, false);

	sample.recipe.points = MAX_RING_POINTS;
	for (uint32_t i = 0; i < 3; i++)
		sample.members[i].weight = MAX_MEMBER_WEIGHT >> i;
	assert_weighted_shares(&sample);
	free_sample(&sample);
}

TEST(jump_gives_a_new_last_member_its_share_and_moves_nothing_else)
{
	for (unsigned trial = 0; trial < TRIALS; trial++) {
		const uint32_t count = 2 + random_below(40);
		struct sample sample = listed_sample(&jump_scheduler, SIZE, count, false);

		sample.members[0].weight = count > 2 && trial % 2 ? 0 : USUAL_WEIGHT;
		sample.recipe.member_count--;

		uint16_t *before = table_of(&sample);

		sample.recipe.member_count++;
		assert_weighted_shares(&sample);
		assert_int_equal(table_needless_moves(before, sample.slots, SIZE, count - 1), 0);
		free(before);
		free_sample(&sample);
	}
}

TEST(jump_spreads_the_slots_of_members_that_go_out_one_by_one)
{
	struct sample sample = listed_sample(&jump_scheduler, SIZE, 30, false);

	for (uint16_t out = 0; out < 29; out++) {
		uint16_t *before = table_of(&sample);

		sample.members[out].weight = 0;
		assert_weighted_shares(&sample);
		assert_int_equal(table_needless_moves(before, sample.slots, SIZE, out), 0);
		free(before);
	}
	free_sample(&sample);
}

TEST(a_struggling_owner_has_the_share_of_its_weight)
{
	struct slot_range ranges[] = {{0, 4095}, {4096, 8191}, {8192, 12287}, {12288, 16383}};

	for (unsigned trial = 0; trial < TRIALS; trial++) {
		struct sample sample = listed_sample(trial % 2 ? &jump_scheduler : &slots_scheduler, 16384, 4, false);

		for (uint32_t i = 0; i < 4; i++) {
			sample.members[i].weight = i ? 25 * random_below(5) : 50;
			sample.members[i].placement = (struct placement){i, NULL, &ranges[i], 1};
		}
		assert_weighted_shares(&sample);
		free_sample(&sample);
	}
}

TEST(a_change_inside_a_group_stays_there)
{
	for (unsigned trial = 0; trial < TRIALS; trial++) {
		struct sample sample = listed_sample(&two_level_scheduler, SIZE, 2 * GROUPS + random_below(30), true);
		const uint32_t changed = random_below(sample.recipe.member_count);
		uint16_t *before = table_of(&sample);
		uint32_t moved = 0;

		sample.members[changed].weight = trial % 2 ? 0 : 5000;
		fill_sample(&sample);
		for (uint32_t slot = 0; slot < SIZE; slot++) {
			moved += sample.slots[slot] != before[slot];
			assert_int_equal(sample.slots[slot] % GROUPS, before[slot] % GROUPS);
			assert_true(sample.slots[slot] == before[slot] || before[slot] % GROUPS == changed % GROUPS);
		}
		assert_true(moved > 0);
		free(before);
		free_sample(&sample);
	}
}

TEST(the_loss_of_a_group_moves_only_its_slots)
{
	for (uint32_t lost = 0; lost < GROUPS; lost++) {
		struct sample sample = listed_sample(&two_level_scheduler, DEFAULT_TABLE_SIZE, 4 * GROUPS, false);
		uint16_t *before = table_of(&sample);

		for (uint32_t i = lost; i < 4 * GROUPS; i += GROUPS)
			sample.members[i].weight = 0;
		assert_weighted_shares(&sample);
		for (uint32_t slot = 0; slot < DEFAULT_TABLE_SIZE; slot++)
			assert_true((sample.slots[slot] != before[slot]) == (before[slot] % GROUPS == lost));
		free(before);
		free_sample(&sample);
	}
}

TEST(modulo_is_the_remainder)
{
	for (unsigned trial = 0; trial < TRIALS; trial++) {
		struct sample sample = listed_sample(&modulo_scheduler, SIZE, 1 + random_below(SIZE), false);

		fill_sample(&sample);
		for (uint32_t slot = 0; slot < SIZE; slot++)
			assert_int_equal(sample.slots[slot], slot % sample.recipe.member_count);
		free_sample(&sample);
	}
}

TEST(no_slot_goes_to_a_member_without_weight_whatever_the_weights)
{
	for (const struct scheduler *const *scheduler = schedulers; *scheduler; scheduler++)
		for (unsigned trial = 0; trial < TRIALS; trial++) {
			struct sample sample = random_sample(*scheduler, SIZE, 300);

			sample.recipe.points = 1;
			for (uint32_t i = 0; i < sample.recipe.member_count; i++) {
				sample.members[i].placement.position = sample.recipe.member_count - 1 - i;
				sample.members[i].configured_weight = random_below(3);
			}
			fill_sample(&sample);
			for (uint32_t i = 0; i < sample.recipe.member_count; i++)
				assert_true(sample.members[i].weight || !sample.counts[i]);
			free_sample(&sample);
		}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_change_of_one_weight_moves_slots_only_to_or_from_that_member),
		cmocka_unit_test(rendezvous_shares_follow_the_weights),
		cmocka_unit_test(the_spread_of_a_ring_is_one_over_the_root_of_its_points),
		cmocka_unit_test(a_ring_past_its_limit_keeps_its_proportions),
		cmocka_unit_test(jump_gives_a_new_last_member_its_share_and_moves_nothing_else),
		cmocka_unit_test(jump_spreads_the_slots_of_members_that_go_out_one_by_one),
		cmocka_unit_test(a_struggling_owner_has_the_share_of_its_weight),
		cmocka_unit_test(a_change_inside_a_group_stays_there),
		cmocka_unit_test(the_loss_of_a_group_moves_only_its_slots),
		cmocka_unit_test(modulo_is_the_remainder),
		cmocka_unit_test(no_slot_goes_to_a_member_without_weight_whatever_the_weights),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
