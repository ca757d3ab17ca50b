#include "control/health/monitor_state.h"

#include "control/daemon/clock.h"
#include "control/health/sockets.h"
#include "control/memory.h"

#include <stdlib.h>
#include <sys/param.h>

struct monitor *monitor_create(struct event_base *loop, const char *memory, void (*changed)(void *context),
			       void *context)
{
	struct monitor *monitor = allocate(1, sizeof(*monitor));

	*monitor = (struct monitor){loop, memory, changed, context, .memory = memory_recall(memory)};
	schedule_init(&monitor->schedule, loop);
	sockets_raise_limit();
	srandom(wall_time());
	return monitor;
}

void monitor_set_ports(struct monitor *monitor, const bool up[MAX_PORTS])
{
	for (unsigned port = 0; port < MAX_PORTS; port++) {
		monitor->outages += monitor->ports_up[port] && !up[port];
		monitor->ports_up[port] = up[port];
	}
}

void monitor_aim(struct monitor *monitor, uint32_t place, const struct bearing *bearing)
{
	for (unsigned role = 0; role < TARGETS_EACH; role++) {
		struct target *target = monitor->watches[place].targets[role];

		if (!target)
			continue;
		target->aimed = bearing->way;
		if (!bearing->way)
			continue;

		struct passage *passage = &target->probe.passage;

		passage->way = *bearing->way;
		passage->interface = bearing->interface;
		passage->source = bearing->sources[passage->destination.family];
	}
}

struct course *monitor_course(struct monitor *monitor, uint32_t place)
{
	return &monitor->watches[place].memo->course;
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
			 const struct setback *setback)
{
	const bool down = health == HEALTH_DOWN, was_down = finding->health == HEALTH_DOWN;

	if (down != was_down ? down : setback->since > finding->setback.since)
		finding->setback = *setback;
	finding->health = MAX(finding->health, health);
	finding->signs.answers |= !silent_since;
	finding->signs.silent_since = MAX(finding->signs.silent_since, silent_since);
}

static void add_record(struct finding *finding, const struct target *target)
{
	const struct record *record = &target->memo->record;
	struct setback setback = record->setback;

	if (setback.since) {
		char *text = format_text("%s: %s", address_text(&target->probe.passage.destination).text,
					 record->setback.cause.text);

		setback.cause = cause_from(text);
		free(text);
	}
	add_evidence(finding, record->health, record->silent_since, &setback);
	finding->awaited |= record->health == HEALTH_CHECKING;
	if (target->probe.check->graded)
		finding->signs.demerit = MAX(finding->signs.demerit, record->demerit);
}

static void add_testimony(struct finding *finding, const struct testimony *testimony)
{
	if (testimony->down)
		add_evidence(finding, HEALTH_DOWN, testimony->silent_since, &testimony->setback);
	finding->awaited |= !testimony->asked;
	finding->signs.gives_load = testimony->gives_load;
	finding->signs.load = testimony->load;
	finding->signs.agent_state = testimony->state;
	finding->signs.agent_draining_since = testimony->draining_since;
}

struct finding monitor_finding(const struct monitor *monitor, uint32_t place)
{
	const struct watch *watch = &monitor->watches[place];
	struct finding finding = {HEALTH_UP};
	const struct target *impossible = NULL;
	bool probed = false;

	for (enum family family = IPV4; family < FAMILY_COUNT; family++) {
		const struct target *target = watch->targets[family];

		if (target && target->aimed && !target_is_possible(target)) {
			impossible = target;
		} else if (target) {
			add_record(&finding, target);
			finding.signs.slow =
				target->probe.check->graded && watch->memo->course.pace.demerit > finding.signs.demerit;
			probed = true;
		}
	}
	if (finding.signs.slow)
		finding.signs.demerit = watch->memo->course.pace.demerit;
	/* One family is better than none, for a balancer that has no address of the other. */
	if (impossible && !probed) {
		finding.health = HEALTH_DOWN;
		finding.signs.answers = true;
		finding.setback.cause = cause_from(
			*monitor->no_ferry.text
				? monitor->no_ferry.text
				: "it cannot be probed: this machine has no address of the service's family");
	}
	if (watch->targets[AGENT])
		add_testimony(&finding, &watch->targets[AGENT]->memo->testimony);
	return finding;
}

/* 0 unless the backend is up, and its latency known. */
static uint32_t latency_of(const struct watch *watch)
{
	uint32_t latency = 0;

	for (enum family family = IPV4; family < FAMILY_COUNT; family++) {
		const struct target *target = watch->targets[family];

		if (target && (!target->aimed || target->memo->record.health == HEALTH_DOWN))
			return 0;
		if (target)
			latency = MAX(latency, record_latency(&target->memo->record));
	}
	return latency;
}

static void compare_latencies(void *context)
{
	struct round *round = context;
	struct monitor *monitor = round->monitor;
	const struct service *service = round->service;
	const struct watch *watches = monitor->watches + service->first_backend;
	uint32_t *latencies = allocate(service->backend_count, sizeof(*latencies)), count = 0;
	bool changed = false;

	for (uint32_t i = 0; i < service->backend_count; i++) {
		latencies[count] = latency_of(&watches[i]);
		count += latencies[count] > 0;
	}

	const uint32_t usual = usual_latency(latencies, count);

	for (uint32_t i = 0; i < service->backend_count; i++) {
		const uint32_t latency = latency_of(&watches[i]);

		changed |= latency && pace_note(&watches[i].memo->course.pace, latency, usual);
	}
	free(latencies);
	round_begin(round);
	if (changed)
		monitor->changed(monitor->context);
}

void round_begin(struct round *round)
{
	round->alarm = (struct alarm){compare_latencies, round};
	schedule_in_phase(&round->monitor->schedule, &round->alarm, round->service->check.interval,
			  round->service->first_backend);
}
