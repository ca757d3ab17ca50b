/* When a target's next probe starts. The probes here send nothing, and end when the test says. */
#include "control/health/monitor_state.h"
#include "tests/unit/testing.h"

enum { INTERVAL = 1000, TICKS = INTERVAL / WHEEL_TICK, PHASE = 40 };

static void do_nothing(void *context)
{
	(void)context;
}

static void begin(struct probe *probe)
{
	(void)probe;
}

/* In how many ticks the next probe starts, after one that began at tick 1 and took longer than the interval. */
static int64_t wait_after_slow_probe(int64_t ticks_passed)
{
	static const struct probe_type silent = {SOCK_DGRAM, begin};
	static const struct check check;
	static struct monitor monitor;
	struct health_entry entry = {.record.health = HEALTH_UP};
	struct target target = {
		TICKS - PHASE,		 &monitor,	 &entry, {&silent, &check, 9}, .interval = INTERVAL,
		.timeout = 5 * INTERVAL, .has_way = true};

	monitor = (struct monitor){event_base_new(), .changed = do_nothing, .ports_up = {true}};
	address_parse("127.0.0.1", &target.probe.path.destination);
	timer_wheel_init(&monitor.wheel, monitor.loop);
	target_begin(&target, 0);
	timer_wheel_advance(&monitor.wheel, WHEEL_TICK);
	assert_non_null(target.probe.run);
	target.probe.run->started_at -= 2000 * INTERVAL;
	for (int64_t tick = 2; tick <= 1 + ticks_passed; tick++)
		timer_wheel_advance(&monitor.wheel, tick * WHEEL_TICK);
	probe_pass(&target.probe);
	event_free(monitor.wheel.ticker);
	event_base_free(monitor.loop);
	return target.timer.tick - monitor.wheel.tick;
}

TEST(a_probe_that_took_a_whole_interval_is_followed_at_once)
{
	assert_int_equal(wait_after_slow_probe(TICKS), 1);
}

TEST(a_probe_that_the_loop_held_up_keeps_its_phase)
{
	assert_int_equal(wait_after_slow_probe(0), PHASE - 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_probe_that_took_a_whole_interval_is_followed_at_once),
		cmocka_unit_test(a_probe_that_the_loop_held_up_keeps_its_phase),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
