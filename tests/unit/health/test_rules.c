/* From the results of probes to health. A script has a letter for each probe, one a second: p passes, f fails with an
 * answer, s is silent, and l is lost on this side. */
#include "control/health/rules.h"
#include "tests/unit/testing.h"

static const struct check check = {.rise = 2, .fall = 3};
static struct record record;
static int64_t now;

static enum health play(const char *script)
{
	static const char letters[] = "pfsl";

	for (; *script; script++) {
		const enum outcome outcome = strchr(letters, *script) - letters;

		record_note(&record, &check, &(struct result){outcome, 1000, {{*script}}}, now += 1000);
	}
	return record.health;
}

static enum health start(const char *script)
{
	record = (struct record){HEALTH_CHECKING};
	now = 0;
	return play(script);
}

static unsigned passes_to_rise(void)
{
	unsigned count = 1;

	while (play("p") != HEALTH_UP)
		count++;
	return count;
}

TEST(the_first_probe_decides)
{
	assert_int_equal(start("p"), HEALTH_UP);
	assert_int_equal(start("f"), HEALTH_DOWN);
	assert_int_equal(start("fp"), HEALTH_DOWN);
}

TEST(rise_and_fall_count_probes_in_a_row)
{
	assert_int_equal(start("pffpfs"), HEALTH_UP);
	assert_int_equal(play("f"), HEALTH_DOWN);
	assert_int_equal(play("pfp"), HEALTH_DOWN);
	assert_int_equal(play("p"), HEALTH_UP);
}

TEST(a_fault_on_this_side_counts_for_nothing)
{
	assert_int_equal(start("llll"), HEALTH_CHECKING);
	assert_int_equal(play("pllllllllp"), HEALTH_UP);
	assert_int_equal(record.penalty, 0);
	assert_int_equal(record.last_failure.since, 0);
	assert_int_equal(play("fflf"), HEALTH_DOWN);
}

TEST(a_backend_that_flaps_needs_ever_more_passes_until_it_settles)
{
	static const unsigned needed[] = {2, 4, 8, 16, 16};

	start("p");
	for (size_t i = 0; i < COUNT(needed); i++) {
		play("fff");
		assert_int_equal(passes_to_rise(), needed[i]);
	}
	for (int i = 0; i < 30; i++)
		play("p");
	play("fff");
	assert_int_equal(passes_to_rise(), 2);
}

TEST(silence_and_a_cause_each_have_their_beginning)
{
	start("pffss");
	assert_int_equal(record.silent_since, 4000);
	assert_int_equal(record.last_failure.since, 4000);
	play("ff");
	assert_int_equal(record.silent_since, 0);
	assert_int_equal(record.last_failure.since, 6000);
	assert_string_equal(record.last_failure.cause.text, "f");
}

TEST(lost_probes_cost_weight_in_steps_and_it_comes_back)
{
	static const uint8_t penalties[] = {0, 25, 25, 50, 50, 75, 75, 75};

	start("p");
	for (size_t i = 0; i < COUNT(penalties); i++) {
		assert_int_equal(play("fp"), HEALTH_UP);
		assert_int_equal(record.penalty, penalties[i]);
	}
	/* The last failure is among the last 16 probes for 14 more. */
	play("pppppppppppppp");
	assert_int_equal(record.penalty, 25);
	play("p");
	assert_int_equal(record.penalty, 0);
}

TEST(a_steady_rate_of_loss_does_not_swing_the_weight)
{
	for (unsigned period = 2; period <= 20; period++) {
		uint8_t last = 0;

		start("p");
		for (unsigned i = 0; i < 200; i++) {
			play(i % period ? "p" : "f");
			assert_true(record.penalty >= last);
			last = record.penalty;
		}
	}
}

TEST(a_backend_that_dies_loses_no_step_on_the_way)
{
	assert_int_equal(start("pppss"), HEALTH_UP);
	assert_int_equal(record.penalty, 0);
}

enum { BACKENDS = 5 };

struct fellows {
	struct record records[BACKENDS];
	struct slowness slowness[BACKENDS];
	unsigned changes;
};

/* So many intervals, in which the backends answer after these milliseconds. */
static void answer_after(struct fellows *fellows, unsigned intervals, const uint32_t milliseconds[BACKENDS])
{
	while (intervals--) {
		uint32_t latencies[BACKENDS];

		for (unsigned i = 0; i < BACKENDS; i++) {
			record_note(&fellows->records[i], &check,
				    &(struct result){OUTCOME_PASSED, 1000 * milliseconds[i]}, 0);
			latencies[i] = record_latency(&fellows->records[i]);
		}

		const uint32_t usual = usual_latency(latencies, BACKENDS);

		for (unsigned i = 0; i < BACKENDS; i++)
			fellows->changes +=
				slowness_note(&fellows->slowness[i], record_latency(&fellows->records[i]), usual);
	}
}

TEST(a_backend_far_slower_than_its_fellows_loses_weight_and_regains_it)
{
	static const uint8_t penalties[BACKENDS] = {0, 0, 0, 50, 75};
	struct fellows fellows = {0};

	answer_after(&fellows, 10, (uint32_t[]){10, 10, 10, 30, 120});
	for (unsigned i = 0; i < BACKENDS; i++)
		assert_int_equal(fellows.slowness[i].penalty, penalties[i]);
	answer_after(&fellows, 10, (uint32_t[]){10, 10, 10, 25, 100});
	assert_int_equal(fellows.changes, 2);
	answer_after(&fellows, 10, (uint32_t[]){10, 10, 10, 19, 10});
	assert_int_equal(fellows.slowness[3].penalty + fellows.slowness[4].penalty, 0);
}

TEST(a_slowdown_of_all_a_short_one_or_a_small_one_changes_nothing)
{
	struct fellows fellows = {0};

	answer_after(&fellows, 10, (uint32_t[]){1, 1, 1, 1, 20});
	answer_after(&fellows, 2, (uint32_t[]){900, 1, 1, 1, 1});
	answer_after(&fellows, 10, (uint32_t[]){1, 1, 1, 1, 1});
	/* Some are seen to an interval before the others. */
	answer_after(&fellows, 1, (uint32_t[]){500, 500, 1, 1, 1});
	answer_after(&fellows, 10, (uint32_t[]){500, 500, 400, 600, 500});
	answer_after(&fellows, 1, (uint32_t[]){1, 1, 1, 600, 500});
	answer_after(&fellows, 10, (uint32_t[]){1, 1, 1, 1, 1});
	assert_int_equal(fellows.changes, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_first_probe_decides),
		cmocka_unit_test(rise_and_fall_count_probes_in_a_row),
		cmocka_unit_test(a_fault_on_this_side_counts_for_nothing),
		cmocka_unit_test(a_backend_that_flaps_needs_ever_more_passes_until_it_settles),
		cmocka_unit_test(silence_and_a_cause_each_have_their_beginning),
		cmocka_unit_test(lost_probes_cost_weight_in_steps_and_it_comes_back),
		cmocka_unit_test(a_steady_rate_of_loss_does_not_swing_the_weight),
		cmocka_unit_test(a_backend_that_dies_loses_no_step_on_the_way),
		cmocka_unit_test(a_backend_far_slower_than_its_fellows_loses_weight_and_regains_it),
		cmocka_unit_test(a_slowdown_of_all_a_short_one_or_a_small_one_changes_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
