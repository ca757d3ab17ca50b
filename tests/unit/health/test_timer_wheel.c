/* The probes' clock, driven by hand. */
#include "control/health/timer_wheel.h"
#include "tests/unit/testing.h"

static struct event_base *loop;
static struct timer_wheel wheel;
static int64_t now;
static unsigned fired;

static int start(void **state)
{
	(void)state;
	timer_wheel_init(&wheel, loop = event_base_new());
	now = fired = 0;
	return 0;
}

static int stop(void **state)
{
	(void)state;
	event_free(wheel.ticker);
	event_base_free(loop);
	return 0;
}

/* Returns how many fired. */
static unsigned pass(int64_t step, unsigned steps)
{
	for (fired = 0; steps--;)
		timer_wheel_advance(&wheel, now += step);
	return fired;
}

static void count(void *context)
{
	(void)context;
	fired++;
}

TEST(a_timer_fires_once_after_its_delay_unless_it_is_cancelled)
{
	struct timer timers[2] = {{count}, {count}};

	/* Several turns of the wheel. */
	timer_set_after(&wheel, &timers[0], 60000);
	timer_set_after(&wheel, &timers[1], 60000);
	timer_cancel(&wheel, &timers[1]);
	assert_int_equal(pass(1, 60000), 0);
	assert_int_equal(pass(1, 2 * WHEEL_TICK), 1);
	assert_int_equal(pass(1, 60000), 0);
}

TEST(a_stall_uses_up_no_timeout)
{
	struct timer timer = {count};

	timer_set_after(&wheel, &timer, 1000);
	assert_int_equal(pass(30000, 1), 0);
	assert_int_equal(pass(1, 950), 0);
	assert_int_equal(pass(1, 100), 1);
}

static void again(void *timer)
{
	fired++;
	timer_set_in_phase(&wheel, timer, 1000, XXH3_64bits(&timer, sizeof(timer)));
}

TEST(probes_are_spread_over_their_interval_also_after_a_stall)
{
	static struct timer timers[10000];

	for (size_t i = 0; i < COUNT(timers); i++) {
		timers[i] = (struct timer){again, &timers[i]};
		again(&timers[i]);
	}
	assert_int_equal(pass(1, 1000), COUNT(timers));
	assert_in_range(pass(3000, 1), 0, 500);
	/* A thousand in each tenth, within ten standard deviations. */
	for (int tenth = 0; tenth < 10; tenth++)
		assert_in_range(pass(1, 100), 700, 1300);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(a_timer_fires_once_after_its_delay_unless_it_is_cancelled, start, stop),
		cmocka_unit_test_setup_teardown(a_stall_uses_up_no_timeout, start, stop),
		cmocka_unit_test_setup_teardown(probes_are_spread_over_their_interval_also_after_a_stall, start, stop),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
