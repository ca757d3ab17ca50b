/* Effective weight, on a simulated clock. */
#include "control/health/weight.h"
#include "dataplane/contract/transaction.h"
#include "tests/unit/testing.h"

static const struct circumstances healthy = {100, BACKEND_UP, HEALTH_UP};

/* Of a backend beside one other, in a service whose drain_timeout is 60 s. */
static void expect(struct circumstances backend, struct circumstances other, int64_t now, uint32_t weight,
		   enum keeps keeps, int64_t next_change)
{
	static struct backend backends[2];
	const struct service service = {.backends = backends, .backend_count = 2, .drain_timeout = 60};
	struct standing standings[2];

	assert_int_equal(weigh_service(&service, (struct circumstances[]){backend, other}, now, standings),
			 next_change);
	assert_int_equal(standings[0].weight, weight);
	assert_int_equal(standings[0].keeps, keeps);
}

TEST(only_a_backend_that_is_up_takes_new_flows)
{
	expect((struct circumstances){7, BACKEND_UP, HEALTH_UP}, healthy, 0, 7, KEEPS_ALL, NEVER);
	expect((struct circumstances){7, BACKEND_UP, HEALTH_CHECKING}, healthy, 0, 0, KEEPS_ALL, NEVER);
	expect((struct circumstances){7, BACKEND_DISABLED, HEALTH_UP}, healthy, 0, 0, KEEPS_NONE, NEVER);
}

TEST(a_drain_or_weight_0_keeps_flows_until_the_deadline)
{
	const struct circumstances kinds[] = {{100, BACKEND_DRAINING, HEALTH_UP, .draining_since = 5000},
					      {0, BACKEND_UP, HEALTH_UP, .draining_since = 5000}};

	for (size_t i = 0; i < COUNT(kinds); i++) {
		expect(kinds[i], healthy, 64999, 0, KEEPS_ALL, 65000);
		expect(kinds[i], healthy, 65000, 0, KEEPS_NONE, NEVER);
		assert_int_equal(drain_deadline(&(struct service){0}, &kinds[i]), NEVER);
	}
}

TEST(a_backend_that_is_down_keeps_its_connections_for_30_seconds)
{
	const struct circumstances down = {100, BACKEND_UP, HEALTH_DOWN, .down_since = 1000};

	expect(down, healthy, 30999, 0, KEEPS_CONNECTIONS, 31000);
	expect(down, healthy, 31000, 0, KEEPS_NONE, NEVER);
}

TEST(with_every_backend_out_of_reach_flows_keep_their_places)
{
	const struct circumstances down = {100, BACKEND_UP, HEALTH_DOWN, NO_WAY, .down_since = 1000};

	expect(down, down, 1000000, 0, KEEPS_ALL, NEVER);
}

TEST(the_earlier_of_two_deadlines_counts)
{
	expect((struct circumstances){1, BACKEND_DRAINING, HEALTH_DOWN, .draining_since = 1, .down_since = 50000},
	       healthy, 55000, 0, KEEPS_CONNECTIONS, 60001);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_a_backend_that_is_up_takes_new_flows),
		cmocka_unit_test(a_drain_or_weight_0_keeps_flows_until_the_deadline),
		cmocka_unit_test(a_backend_that_is_down_keeps_its_connections_for_30_seconds),
		cmocka_unit_test(with_every_backend_out_of_reach_flows_keep_their_places),
		cmocka_unit_test(the_earlier_of_two_deadlines_counts),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
