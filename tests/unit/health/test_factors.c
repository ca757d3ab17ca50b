/* What health, agents, slow start, backups and all_down make of a weight, on a simulated clock. */
#include "control/snapshot/service_table.h"
#include "tests/unit/testing.h"

static const struct circumstances up = {100, BACKEND_UP, HEALTH_UP}, down = {100, BACKEND_UP, HEALTH_DOWN};
static struct backend backends[] = {{"a", .weight = 100}, {"b", .weight = 100}, {"c", .weight = 100, .backup = true}};
static struct standing standings[3];

static int64_t weigh(struct service service, int64_t now, struct circumstances a, struct circumstances b,
		     struct circumstances backup)
{
	service.backends = backends;
	service.backend_count = 3;
	return weigh_service(&service, (struct circumstances[]){a, b, backup}, now, standings);
}

static void expect(uint32_t a, uint32_t b, uint32_t backup)
{
	assert_int_equal(standings[0].weight, a);
	assert_int_equal(standings[1].weight, b);
	assert_int_equal(standings[2].weight, backup);
}

TEST(the_factors_multiply)
{
	const struct circumstances backend = {1000, .warming_since = 1,
					      .observed = {.penalty = 25, .gives_load = true, .load = 200}};

	weigh((struct service){.slow_start = 9000}, 4001, backend, up, up);
	expect(1000 * 3 / 4 * 2 / 2, 100, 0);
}

TEST(a_weight_stays_from_1_to_65535)
{
	weigh((struct service){.slow_start = 9000}, 1,
	      (struct circumstances){1, .warming_since = 1, .observed = {.penalty = 75, .gives_load = true, .load = 1}},
	      (struct circumstances){65535, .observed = {.gives_load = true, .load = 1000}}, up);
	expect(1, 65535, 0);
}

TEST(slow_start_takes_nine_steps_and_says_when_the_next_is_due)
{
	const struct service service = {.slow_start = 10000};
	const struct circumstances fresh = {100, .warming_since = 5000};
	int64_t now = 5000;

	for (uint32_t weight = 10; weight < 100; weight += 10) {
		now = weigh(service, now, fresh, up, up);
		expect(weight, 100, 0);
		weigh(service, now - 1, fresh, up, up);
		expect(weight, 100, 0);
	}
	assert_int_equal(now, 15000);
	assert_int_equal(weigh(service, now, fresh, up, up), NEVER);
	expect(100, 100, 0);
}

TEST(a_backup_serves_while_no_other_is_usable_and_keeps_its_flows_afterwards)
{
	weigh((struct service){0}, 1, down, up, up);
	expect(0, 100, 0);
	assert_int_equal(standings[2].keeps, KEEPS_ALL);
	weigh((struct service){0}, 1, down, (struct circumstances){100, BACKEND_DRAINING}, up);
	expect(0, 0, 100);
	weigh((struct service){0}, 1, (struct circumstances){0},
	      (struct circumstances){100, .observed.gives_load = true}, up);
	expect(0, 0, 100);
}

TEST(use_all_takes_the_enabled_and_moves_no_flow)
{
	weigh((struct service){0}, 1000000, down, (struct circumstances){100, BACKEND_DRAINING, HEALTH_DOWN}, down);
	expect(100, 0, 100);
	assert_int_equal(standings[0].keeps, KEEPS_ALL);
	weigh((struct service){.all_down = ALL_DOWN_DROP}, 1, down, down, down);
	expect(0, 0, 0);
	assert_int_equal(standings[0].keeps, KEEPS_CONNECTIONS);
}

TEST(connections_move_only_after_30_seconds_of_silence)
{
	struct circumstances backend = {100, BACKEND_UP, HEALTH_DOWN, .down_since = 1, .observed.answers = true};

	assert_int_equal(weigh((struct service){0}, 1000000, backend, up, up), NEVER);
	assert_int_equal(standings[0].keeps, KEEPS_CONNECTIONS);
	backend.observed = (struct observations){.silent_since = 1000000};
	assert_int_equal(weigh((struct service){0}, 1029999, backend, up, up), 1030000);
	weigh((struct service){0}, 1030000, backend, up, up);
	assert_int_equal(standings[0].keeps, KEEPS_NONE);
}

TEST(the_stricter_of_the_operator_and_the_agent_holds)
{
	struct circumstances backend = {.observed = {.agent_state = BACKEND_DRAINING, .agent_draining_since = 7}};

	circumstances_heed(&backend, &(struct backend){.weight = 1}, 0);
	assert_int_equal(drain_deadline(&(struct service){.drain_timeout = 1}, &backend), 1007);
	circumstances_heed(&backend, &(struct backend){.weight = 1, .state = BACKEND_DISABLED}, 0);
	assert_int_equal(backend.state, BACKEND_DISABLED);
}

/* Of the first backend, at a quarter of its weight beside one at the whole. */
static double share_at_a_quarter(const struct scheduler *scheduler, uint16_t weight)
{
	const struct service service = {
		.backends = backends, .backend_count = 2, .scheduler = scheduler, .table_size = 65521, .points = 5000};
	unsigned count = 0;

	weigh(service, 1, (struct circumstances){weight, .observed.penalty = 75}, (struct circumstances){weight}, up);

	struct service_table table = service_table_prepare(&(struct config){0}, &service, standings);

	service_table_fill(&table);
	for (uint32_t slot = 0; slot < service.table_size; slot++)
		count += !table.slots[slot];
	service_table_free(&table);
	return count / 65521.0;
}

TEST(a_factor_gives_the_same_share_at_any_weight)
{
	for (const struct scheduler *const *scheduler = schedulers; *scheduler; scheduler++) {
		assert_float_equal(share_at_a_quarter(*scheduler, 101), 0.2, 0.02);
		assert_float_equal(share_at_a_quarter(*scheduler, (*scheduler)->takes_points ? 400 : 1), 0.2, 0.02);
		if (!(*scheduler)->takes_points)
			assert_float_equal(share_at_a_quarter(*scheduler, 65535), 0.2, 0.02);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_factors_multiply),
		cmocka_unit_test(a_weight_stays_from_1_to_65535),
		cmocka_unit_test(slow_start_takes_nine_steps_and_says_when_the_next_is_due),
		cmocka_unit_test(a_backup_serves_while_no_other_is_usable_and_keeps_its_flows_afterwards),
		cmocka_unit_test(use_all_takes_the_enabled_and_moves_no_flow),
		cmocka_unit_test(connections_move_only_after_30_seconds_of_silence),
		cmocka_unit_test(the_stricter_of_the_operator_and_the_agent_holds),
		cmocka_unit_test(a_factor_gives_the_same_share_at_any_weight),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
