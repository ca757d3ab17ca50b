/* Probes one target, again and again. */
#include "control/daemon/clock.h"
#include "control/daemon/log.h"
#include "control/health/monitor_state.h"

#include <stdlib.h>
#include <sys/param.h>

enum { FIRST_RETRY = 50, LOG_PAUSE = 60000 };

static bool is_agent(const struct target *target)
{
	return target->probe.type == &agent_probe;
}

bool target_is_possible(const struct target *target)
{
	const struct passage *passage = &target->probe.passage;

	return !passage->tunnelled || (!*target->monitor->no_ferry.text && !address_is_unspecified(&passage->source));
}

/* Traffic waits for a first result, so that does not wait for a long interval. */
static void wait_for_turn(struct target *target)
{
	const bool first =
		is_agent(target) ? !target->memo->testimony.asked : target->memo->record.health == HEALTH_CHECKING;
	const uint32_t hurried = FIRST_RETRY + target->monitor->target_count / 10;

	schedule_in_phase(&target->monitor->schedule, &target->alarm,
			  first ? MIN(hurried, target->interval) : target->interval, target->key);
}

static void on_result(void *context, struct result *result)
{
	struct target *target = context;
	struct monitor *monitor = target->monitor;
	const int64_t now = wall_time();
	bool changed = false;

	if (result->outcome != OUTCOME_PASSED && target->outages != monitor->outages) {
		result->outcome = OUTCOME_VOID;
	} else if (result->outcome == OUTCOME_VOID && steady_time() >= monitor->quiet_until) {
		log_line("some probes fail on this side, and count against no backend: %s", result->text.text);
		monitor->quiet_until = steady_time() + LOG_PAUSE;
	}
	if (schedule_has_stalled(&monitor->schedule, target->stalls))
		result->latency = 0;
	monitor->outcomes[result->outcome]++;
	if (!is_agent(target))
		changed = record_note(&target->memo->record, target->probe.check, result, now);
	else if (result->outcome != OUTCOME_VOID)
		changed = testimony_note(&target->memo->testimony,
					 result->outcome == OUTCOME_PASSED ? result->text.text : NULL, now);
	wait_for_turn(target);
	if (changed)
		monitor->changed(monitor->context);
}

static void on_alarm(void *context)
{
	struct target *target = context;
	struct monitor *monitor = target->monitor;

	if (target->probe.run) {
		probe_expire(&target->probe);
	} else if (target->aimed && monitor->ports_up[target->probe.passage.way.port] && target_is_possible(target)) {
		target->stalls = monitor->schedule.stalls;
		target->outages = monitor->outages;
		schedule_after(&monitor->schedule, &target->alarm, target->timeout);
		probe_start(&target->probe, monitor->loop, monitor->ferry);
	} else {
		wait_for_turn(target);
	}
}

void target_begin(struct target *target, uint32_t delay)
{
	target->probe.done = on_result;
	target->probe.context = target;
	target->alarm = (struct alarm){on_alarm, target};
	schedule_after(&target->monitor->schedule, &target->alarm, delay);
}

void target_free(struct target *target)
{
	schedule_cancel(&target->monitor->schedule, &target->alarm);
	probe_cancel(&target->probe);
	free(target);
}
