/* What the monitor's own files share: target_list.c says which targets there are, target.c probes them, and monitor.c
 * says what has been found. */
#pragma once

#include "control/health/monitor.h"
#include "control/health/probes/probe.h"
#include "control/health/timer_wheel.h"

#include <stdatomic.h>

/* A backend's targets: one for each family, and then this. */
enum { AGENT = FAMILY_COUNT, TARGETS_EACH };

/* How fast probes start when many are wanted at once. */
enum { PROBES_A_MILLISECOND = 10 };

struct target {
	uint64_t key; /* the hash of its question */
	struct monitor *monitor;
	struct health_entry *entry;
	struct probe probe;
	struct timer timer; /* for the next probe, or the end of the one that runs */
	uint32_t interval;
	uint32_t timeout;
	bool has_way;
	int64_t tick; /* these three as they were when the probe started */
	uint64_t stalls;
	uint64_t outages;
};

/* One for each backend. */
struct backend_watch {
	struct target *targets[TARGETS_EACH];
	struct health_entry *entry; /* with its history; NULL if its service is not watched */
};

/* One for each service, to compare its backends' latencies. */
struct comparison_timer {
	struct monitor *monitor;
	const struct service *service;
	struct timer timer;
};

struct monitor {
	struct event_base *loop;
	const char *path;
	void (*changed)(void *context);
	void *context;
	struct timer_wheel wheel;
	struct health_file file;

	struct target **targets; /* in the order of their keys */
	_Atomic size_t target_count;
	struct backend_watch *watches;
	struct comparison_timer *comparisons;
	uint32_t comparison_count;

	struct relay *relay;	      /* once one has been needed */
	struct failure relay_failure; /* why it could not be opened, or empty */
	bool ports_up[MAX_PORTS];
	uint64_t outages;
	int64_t quiet_until; /* about faults on this side */
	_Atomic uint64_t outcomes[OUTCOME_COUNT];
};

/* Starts probing after the delay. */
void target_begin(struct target *target, uint32_t delay);
void target_free(struct target *target);

/* Opens the relay, unless that has been tried. */
void need_relay(struct monitor *monitor);

/* Why no probe can take a path that has a way, or NULL. */
const char *why_impossible(const struct monitor *monitor, const struct probe_path *path);

void compare_latencies_later(struct comparison_timer *comparison);
