/* What the schedulers promise of any table: its shares, what it does not depend on, and how little a change moves. */
#include "control/tables/quotas.h"
#include "dataplane/contract/limits.h"
#include "tests/unit/tables/samples.h"

enum { TRIALS = 100 };

static const struct scheduler *const maglevs[] = {&maglev_scheduler, &maglev_classic_scheduler};

static double share_of(const struct recipe *recipe, uint64_t total, uint32_t member)
{
	return (double)recipe->size * recipe->members[member].weight / total;
}

static void assert_exact_shares(struct sample *sample)
{
	const struct recipe *recipe = &sample->recipe;
	const uint64_t total = total_weight(recipe);

	fill_sample(sample);
	for (uint32_t i = 0; i < recipe->member_count; i++) {
		const uint64_t share = (uint64_t)recipe->size * recipe->members[i].weight;

		assert_in_range(sample->counts[i], share / total, (share + total - 1) / total);
	}
}

TEST(every_share_is_exact_to_one_slot)
{
	for (unsigned trial = 0; trial < 4 * TRIALS; trial++) {
		struct sample sample = random_sample(maglevs[trial % 2], MAX_SLOTS, MAX_SERVICE_BACKENDS);

		assert_exact_shares(&sample);
		free_sample(&sample);
	}
}

TEST(shares_are_exact_at_the_limits)
{
	static const struct {
		uint32_t size, count, first_weight, other_weights;
	} shapes[] = {
		{2, 1, 1, 0},
		{2, MAX_SERVICE_BACKENDS, 1, 1},
		{DEFAULT_TABLE_SIZE, 2, 1, 65535},
		{DEFAULT_TABLE_SIZE, 2, 0, 1},
		{DEFAULT_TABLE_SIZE, 3, MAX_MEMBER_WEIGHT, MAX_MEMBER_WEIGHT},
		{MAX_SLOTS, 2, MAX_MEMBER_WEIGHT, 1},
		{MAX_SLOTS, MAX_SERVICE_BACKENDS, 65535, 1},
		{MAX_SLOTS, MAX_SERVICE_BACKENDS, 1, MAX_MEMBER_WEIGHT},
	};

	for (size_t shape = 0; shape < COUNT(shapes); shape++)
		for (unsigned kind = 0; kind < 2; kind++) {
			struct sample sample = equal_sample(maglevs[kind], shapes[shape].size, shapes[shape].count);

			for (uint32_t i = 0; i < shapes[shape].count; i++)
				sample.members[i].weight = i ? shapes[shape].other_weights : shapes[shape].first_weight;
			assert_exact_shares(&sample);
			free_sample(&sample);
		}
}

TEST(scaling_all_weights_changes_nothing)
{
	for (unsigned trial = 0; trial < 2 * TRIALS; trial++) {
		struct sample sample = random_sample(maglevs[trial % 2], DEFAULT_TABLE_SIZE, 1000);
		const uint32_t factor = 2 + random_below(MAX_MEMBER_WEIGHT / 1000 - 1);

		sample.recipe.slack = sample.recipe.scheduler->takes_slack ? random_below(3) * 150 : 0;
		for (uint32_t i = 0; i < sample.recipe.member_count; i++)
			sample.members[i].weight = sample.members[i].weight % 1000 + 1;

		uint16_t *before = table_of(&sample);

		for (uint32_t i = 0; i < sample.recipe.member_count; i++)
			sample.members[i].weight *= factor;
		fill_sample(&sample);
		assert_memory_equal(sample.slots, before, sample.recipe.size * sizeof(*before));
		free(before);
		free_sample(&sample);
	}
}

TEST(a_member_of_weight_zero_is_as_if_not_listed)
{
	for (unsigned trial = 0; trial < 2 * TRIALS; trial++) {
		struct sample sample = random_sample(maglevs[trial % 2], DEFAULT_TABLE_SIZE, 1000);
		const uint32_t count = sample.recipe.member_count, spared = random_below(count);

		for (uint32_t i = 0; i < count; i++)
			if (random_below(2))
				sample.members[i].weight = 0;
		sample.members[spared].weight = 100;
		fill_sample(&sample);

		const uint64_t listed = table_fingerprint(&sample.recipe, sample.slots);

		sample.recipe.member_count = 0;
		for (uint32_t i = 0; i < count; i++)
			if (sample.members[i].weight)
				sample.members[sample.recipe.member_count++] = sample.members[i];
		fill_sample(&sample);
		assert_int_equal(table_fingerprint(&sample.recipe, sample.slots), listed);
		free_sample(&sample);
	}
}

TEST(slack_bounds_how_far_a_member_goes_over_its_share)
{
	unsigned used_slack = 0;

	for (unsigned trial = 0; trial < 2 * TRIALS; trial++) {
		struct sample sample = random_sample(&maglev_scheduler, DEFAULT_TABLE_SIZE, 1000);
		const uint64_t total = total_weight(&sample.recipe);

		sample.recipe.slack = 1 + random_below(trial % 2 ? 10000 : 500);
		fill_sample(&sample);
		for (uint32_t i = 0; i < sample.recipe.member_count; i++) {
			const double share = share_of(&sample.recipe, total, i);

			if (sample.counts[i] < share + 1)
				continue;
			used_slack++;
			assert_true(sample.counts[i] <= share * (1 + sample.recipe.slack / 10000.0) + 1e-6);
		}
		free_sample(&sample);
	}
	assert_true(used_slack > TRIALS);
}

/* The mean percentage of slots that move needlessly when one of 100 members goes from weight 100 to this. */
static double needless_moves(const struct scheduler *scheduler, uint32_t weight, uint32_t slack)
{
	uint32_t moves = 0;

	for (unsigned trial = 0; trial < TRIALS; trial++) {
		struct sample sample = equal_sample(scheduler, DEFAULT_TABLE_SIZE, 100);
		const uint16_t changed = random_below(100);

		sample.recipe.slack = slack;

		uint16_t *before = table_of(&sample);

		sample.members[changed].weight = weight;
		fill_sample(&sample);
		moves += table_needless_moves(before, sample.slots, DEFAULT_TABLE_SIZE, changed);
		free(before);
		free_sample(&sample);
	}
	return 100.0 * moves / TRIALS / DEFAULT_TABLE_SIZE;
}

TEST(removing_one_of_100_moves_little_else)
{
	assert_true(needless_moves(&maglev_scheduler, 0, 0) <= 0.33);
}

TEST(halving_a_weight_moves_little_else)
{
	assert_true(needless_moves(&maglev_scheduler, 50, 0) <= 0.27);
}

/* A pace that followed the heaviest member would reorder everybody's steps here. */
TEST(a_new_heaviest_member_moves_less_than_in_the_fill_of_the_paper)
{
	assert_true(needless_moves(&maglev_scheduler, 170, 0) <
		    0.6 * needless_moves(&maglev_classic_scheduler, 170, 0));
}

TEST(slack_spares_moves)
{
	assert_true(needless_moves(&maglev_scheduler, 0, 100) < 0.7 * needless_moves(&maglev_scheduler, 0, 0));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_share_is_exact_to_one_slot),
		cmocka_unit_test(shares_are_exact_at_the_limits),
		cmocka_unit_test(scaling_all_weights_changes_nothing),
		cmocka_unit_test(a_member_of_weight_zero_is_as_if_not_listed),
		cmocka_unit_test(slack_bounds_how_far_a_member_goes_over_its_share),
		cmocka_unit_test(removing_one_of_100_moves_little_else),
		cmocka_unit_test(halving_a_weight_moves_little_else),
		cmocka_unit_test(a_new_heaviest_member_moves_less_than_in_the_fill_of_the_paper),
		cmocka_unit_test(slack_spares_moves),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
