/* What the monitor's own files share: roster.c says which targets there are, target.c probes them, and monitor.c says
 * what has been found. */
#pragma once

#include "control/health/monitor.h"
#include "control/health/probe.h"
#include "control/health/schedule.h"

#include <stdatomic.h>

/* A backend's targets: one for each family, and then this. */
enum { AGENT = FAMILY_COUNT, TARGETS_EACH };

struct target {
	uint64_t key; /* the hash of its question */
	struct monitor *monitor;
	struct memo *memo;
	struct probe probe;
	struct alarm alarm; /* for the next probe, or the end of the one that runs */
	uint32_t interval;
	uint32_t timeout;
	bool aimed;
	uint64_t stalls; /* these two as they were when the probe started */
	uint64_t outages;
};

/* One for each backend. */
struct watch {
	struct target *targets[TARGETS_EACH];
	struct memo *memo; /* with its course; NULL if its service is not watched */
};

/* One for each service, to compare its backends' latencies. */
struct round {
	struct monitor *monitor;
	const struct service *service;
	struct alarm alarm;
};

struct monitor {
	struct event_base *loop;
	const char *path;
	void (*changed)(void *context);
	void *context;
	struct schedule schedule;
	struct memory memory;

	struct target **targets; /* in the order of their keys */
	_Atomic size_t target_count;
	struct watch *watches;
	struct round *rounds;
	uint32_t round_count;

	struct ferry *ferry;	 /* once one has been needed */
	struct failure no_ferry; /* why it could not be opened, or empty */
	bool ports_up[MAX_PORTS];
	uint64_t outages;
	int64_t quiet_until; /* about faults on this side */
	_Atomic uint64_t outcomes[OUTCOME_COUNT];
};

/* Starts probing after the delay. */
void target_begin(struct target *target, uint32_t delay);
void target_free(struct target *target);

/* Whether a probe can be made at all, given a way. */
bool target_is_possible(const struct target *target);

void round_begin(struct round *round);
