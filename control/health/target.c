/* Probes one target, again and again. */
#include "control/clock.h"
#include "control/health/monitor_state.h"
#include "control/log.h"

#include <stdlib.h>
#include <sys/param.h>

enum { FIRST_RETRY = 50, LOG_PAUSE = 60000 };

static bool is_agent(const struct target *target)
{
	return target->probe.type == &agent_probe;
}

/* Traffic waits for a first result, so that does not wait for a long interval. */
static void wait_for_turn(struct target *target)
{
	const bool first =
		is_agent(target) ? !target->entry->report.asked : target->entry->record.health == HEALTH_CHECKING;
	const uint32_t hurried = FIRST_RETRY + target->monitor->target_count / PROBES_A_MILLISECOND;

	timer_set_in_phase(&target->monitor->wheel, &target->timer,
			   first ? MIN(hurried, target->interval) : target->interval, target->key);
}

static void on_result(void *context, struct result *result)
{
	struct target *target = context;
	struct monitor *monitor = target->monitor;
	const int64_t now = wall_time();
	/* By the wheel's clock. Probes that one long turn of the loop had made overdue would all start again together,
	 * which makes the next turn as long, and so on for good. */
	const bool overdue = (monitor->wheel.tick - target->tick) * WHEEL_TICK >= target->interval;
	bool changed = false;

	if (result->outcome != OUTCOME_PASSED && target->outages != monitor->outages) {
		result->outcome = OUTCOME_LOCAL;
	} else if (result->outcome == OUTCOME_LOCAL && steady_time() >= monitor->quiet_until) {
		log_line("some probes fail on this side, and count against no backend: %s", result->text.text);
		monitor->quiet_until = steady_time() + LOG_PAUSE;
	}
	if (timer_wheel_has_stalled(&monitor->wheel, target->stalls))
		result->latency = 0;
	monitor->outcomes[result->outcome]++;
	if (!is_agent(target))
		changed = record_note(&target->entry->record, target->probe.check, result, now);
	else if (result->outcome != OUTCOME_LOCAL)
		changed = agent_report_note(&target->entry->report,
					    result->outcome == OUTCOME_PASSED ? result->text.text : NULL, now);
	/* Or else a timeout as long as the interval would miss every other turn. */
	if (overdue)
		timer_set_after(&monitor->wheel, &target->timer, 0);
	else
		wait_for_turn(target);
	if (changed)
		monitor->changed(monitor->context);
}

static void on_timer(void *context)
{
	struct target *target = context;
	struct monitor *monitor = target->monitor;

	if (target->probe.run) {
		probe_expire(&target->probe);
	} else if (target->has_way && monitor->ports_up[target->probe.path.way.port] &&
		   !why_impossible(monitor, &target->probe.path)) {
		target->tick = monitor->wheel.tick;
		target->stalls = monitor->wheel.stalls;
		target->outages = monitor->outages;
		timer_set_after(&monitor->wheel, &target->timer, target->timeout);
		probe_start(&target->probe, monitor->loop, monitor->relay);
	} else {
		wait_for_turn(target);
	}
}

void target_begin(struct target *target, uint32_t delay)
{
	target->probe.done = on_result;
	target->probe.context = target;
	target->timer = (struct timer){on_timer, target};
	timer_set_after(&target->monitor->wheel, &target->timer, delay);
}

void target_free(struct target *target)
{
	timer_cancel(&target->monitor->wheel, &target->timer);
	probe_cancel(&target->probe);
	free(target);
}
