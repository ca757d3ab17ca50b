/* The monitor keeps a configuration's backends under watch: it knows what to probe and when, and what has been found.
 * For the event loop's thread. Backends are known by their place in the configuration.
 *
 * A target is one question to one backend. A backend has one for each family that it is probed in and one for its
 * agent, and services that ask the same thing share them. */
#pragma once

#include "control/health/health_file.h"

#include <event2/event.h>

#define HEALTH_FILE_SUFFIX ".health"

struct monitor;

static inline bool service_is_watched(const struct service *service)
{
	return service->check.given || service->agent.port || service->slow_start;
}

/* changed is called whenever a finding may be another. The health file's path must outlive the monitor. */
struct monitor *monitor_create(struct event_base *loop, const char *path, void (*changed)(void *context),
			       void *context);

/* The configuration must last until the next call has returned. origins are the places in the last one of backends
 * that are the same machines, or else UINT32_MAX, and before are the circumstances in those places. */
void monitor_follow(struct monitor *monitor, const struct config *config, const uint32_t *origins,
		    const struct circumstances *before);

/* Whether each port can carry probes. Through one that cannot, none is sent, and no failure counts. */
void monitor_set_ports(struct monitor *monitor, const bool up[MAX_PORTS]);

struct probe_way {
	const struct way *way; /* NULL while there is none */
	int interface;
	struct address sources[FAMILY_COUNT]; /* where answers can come to; unspecified if there is nowhere */
};

/* The rest is only for backends of services that are watched. */
void monitor_set_way(struct monitor *monitor, uint32_t place, const struct probe_way *probe_way);

struct finding {
	enum health health;
	bool awaited; /* a first probe, or the first question to its agent */
	struct observations observed;
	struct last_failure last_failure; /* why it is down, or else the last failure */
};

struct finding monitor_finding(const struct monitor *monitor, uint32_t place);
struct backend_history *monitor_history(struct monitor *monitor, uint32_t place);

struct probe_counts {
	uint64_t targets;
	uint64_t outcomes[OUTCOME_COUNT];
};

/* Any thread may call this. */
struct probe_counts monitor_counts(const struct monitor *monitor);
