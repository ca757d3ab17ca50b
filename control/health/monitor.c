#include "control/health/monitor_state.h"

#include "control/clock.h"
#include "control/health/probes/sockets.h"
#include "control/log.h"
#include "control/memory.h"

#include <stdlib.h>
#include <sys/param.h>

struct monitor *monitor_create(struct event_base *loop, const char *path, void (*changed)(void *context), void *context)
{
	struct monitor *monitor = allocate(1, sizeof(*monitor));

	*monitor = (struct monitor){loop, path, changed, context, .file = health_file_recall(path)};
	timer_wheel_init(&monitor->wheel, loop);
	sockets_raise_limit();
	srandom(wall_time());
	return monitor;
}

void need_relay(struct monitor *monitor)
{
	if (monitor->relay)
		return;
	monitor->relay = allocate(1, sizeof(*monitor->relay));
	if (!relay_open(monitor->relay, monitor->loop, &monitor->relay_failure))
		log_line("no probe can go through a tunnel: %s; use via: direct, or mend that and restart",
			 monitor->relay_failure.text);
}

const char *why_impossible(const struct monitor *monitor, const struct probe_path *path)
{
	if (path->tunnelled && *monitor->relay_failure.text)
		return monitor->relay_failure.text;
	if (path->tunnelled && address_is_unspecified(&path->source))
		return "it cannot be probed: this machine has no address of the service's family";
	return NULL;
}

void monitor_set_ports(struct monitor *monitor, const bool up[MAX_PORTS])
{
	for (unsigned port = 0; port < MAX_PORTS; port++) {
		monitor->outages += monitor->ports_up[port] && !up[port];
		monitor->ports_up[port] = up[port];
	}
}

void monitor_set_way(struct monitor *monitor, uint32_t place, const struct probe_way *probe_way)
{
	for (unsigned role = 0; role < TARGETS_EACH; role++) {
		struct target *target = monitor->watches[place].targets[role];

		if (!target)
			continue;
		target->has_way = probe_way->way;
		if (!probe_way->way)
			continue;

		struct probe_path *path = &target->probe.path;

		path->way = *probe_way->way;
		path->interface = probe_way->interface;
		path->source = probe_way->sources[path->destination.family];
	}
}

struct backend_history *monitor_history(struct monitor *monitor, uint32_t place)
{
	return &monitor->watches[place].entry->history;
}

struct probe_counts monitor_counts(const struct monitor *monitor)
{
	struct probe_counts counts = {monitor->target_count};

	for (enum outcome outcome = 0; outcome < OUTCOME_COUNT; outcome++)
		counts.outcomes[outcome] = monitor->outcomes[outcome];
	return counts;
}

/* The worst of a backend's targets decides, and it answers as long as any of them does. */
static void add_evidence(struct finding *finding, enum health health, int64_t silent_since,
			 const struct last_failure *last_failure)
{
	const bool down = health == HEALTH_DOWN, was_down = finding->health == HEALTH_DOWN;

	if (down != was_down ? down : last_failure->since > finding->last_failure.since)
		finding->last_failure = *last_failure;
	finding->health = MAX(finding->health, health);
	finding->observed.answers |= !silent_since;
	finding->observed.silent_since = MAX(finding->observed.silent_since, silent_since);
}

static void add_record(struct finding *finding, const struct target *target)
{
	const struct record *record = &target->entry->record;
	struct last_failure last_failure = record->last_failure;

	if (last_failure.since) {
		char *text = format_text("%s: %s", address_text(&target->probe.path.destination).text,
					 record->last_failure.cause.text);

		last_failure.cause = cause_from(text);
		free(text);
	}
	add_evidence(finding, record->health, record->silent_since, &last_failure);
	finding->awaited |= record->health == HEALTH_CHECKING;
	if (target->probe.check->graded)
		finding->observed.penalty = MAX(finding->observed.penalty, record->penalty);
}

static void add_agent_report(struct finding *finding, const struct agent_report *report)
{
	if (report->down)
		add_evidence(finding, HEALTH_DOWN, report->silent_since, &report->last_failure);
	finding->awaited |= !report->asked;
	finding->observed.gives_load = report->gives_load;
	finding->observed.load = report->load;
	finding->observed.agent_state = report->state;
	finding->observed.agent_draining_since = report->draining_since;
}

struct finding monitor_finding(const struct monitor *monitor, uint32_t place)
{
	const struct backend_watch *watch = &monitor->watches[place];
	struct finding finding = {HEALTH_UP};
	const char *impossible = NULL;
	bool probed = false;

	for (enum family family = IPV4; family < FAMILY_COUNT; family++) {
		const struct target *target = watch->targets[family];

		if (target && target->has_way && why_impossible(monitor, &target->probe.path)) {
			impossible = why_impossible(monitor, &target->probe.path);
		} else if (target) {
			add_record(&finding, target);
			finding.observed.slow = target->probe.check->graded &&
						watch->entry->history.slowness.penalty > finding.observed.penalty;
			probed = true;
		}
	}
	if (finding.observed.slow)
		finding.observed.penalty = watch->entry->history.slowness.penalty;
	/* One family is better than none, for a balancer that has no address of the other. */
	if (impossible && !probed) {
		finding.health = HEALTH_DOWN;
		finding.observed.answers = true;
		finding.last_failure.cause = cause_from(impossible);
	}
	if (watch->targets[AGENT])
		add_agent_report(&finding, &watch->targets[AGENT]->entry->report);
	return finding;
}

/* 0 unless the backend is up, and its latency known. */
static uint32_t latency_of(const struct backend_watch *watch)
{
	uint32_t latency = 0;

	for (enum family family = IPV4; family < FAMILY_COUNT; family++) {
		const struct target *target = watch->targets[family];

		if (target && (!target->has_way || target->entry->record.health == HEALTH_DOWN))
			return 0;
		if (target)
			latency = MAX(latency, record_latency(&target->entry->record));
	}
	return latency;
}

static void compare_latencies(void *context)
{
	struct comparison_timer *comparison = context;
	struct monitor *monitor = comparison->monitor;
	const struct service *service = comparison->service;
	const struct backend_watch *watches = monitor->watches + service->first_backend;
	uint32_t *latencies = allocate(service->backend_count, sizeof(*latencies)), count = 0;
	bool changed = false;

	for (uint32_t i = 0; i < service->backend_count; i++) {
		latencies[count] = latency_of(&watches[i]);
		count += latencies[count] > 0;
	}

	const uint32_t usual = usual_latency(latencies, count);

	for (uint32_t i = 0; i < service->backend_count; i++) {
		const uint32_t latency = latency_of(&watches[i]);

		changed |= latency && slowness_note(&watches[i].entry->history.slowness, latency, usual);
	}
	free(latencies);
	compare_latencies_later(comparison);
	if (changed)
		monitor->changed(monitor->context);
}

void compare_latencies_later(struct comparison_timer *comparison)
{
	comparison->timer = (struct timer){compare_latencies, comparison};
	timer_set_in_phase(&comparison->monitor->wheel, &comparison->timer, comparison->service->check.interval,
			   comparison->service->first_backend);
}
