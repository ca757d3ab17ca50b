/* A backend's standing: how many new flows it gets, and whether its live flows stay. It is a pure function of the
 * backends' circumstances and the time, so any thread may call anything here. Times are in milliseconds. */
#pragma once

#include "control/config/config.h"

#define NEVER INT64_MAX

/* How long a backend that is down keeps its connections, which a move could only reset. */
enum { DOWN_PATIENCE = 30000 };

enum health { HEALTH_UP, HEALTH_CHECKING, HEALTH_DOWN };

struct circumstances {
	uint16_t weight; /* these two are the operator's where there is a word, and else as configured */
	enum backend_state state;
	enum health health;
	uint16_t way;
	int64_t draining_since; /* if it is draining, or has weight 0 */
	int64_t down_since;	/* if it is down */
};

struct standing {
	uint32_t weight; /* effective */
	enum keeps keeps;
	uint16_t way; /* its place in the list of ways, or NO_WAY */
};

static inline bool is_draining(enum backend_state state, uint16_t weight)
{
	return state == BACKEND_DRAINING || (state == BACKEND_UP && !weight);
}

static inline bool backend_is_up(const struct circumstances *backend)
{
	return backend->state == BACKEND_UP && backend->health == HEALTH_UP;
}

/* Sets the standing of each of a service's backends. Returns when time alone will next change one, or NEVER. */
int64_t weigh_service(const struct service *service, const struct circumstances *backends, int64_t now,
		      struct standing *standings);

/* When a draining backend loses its flows, or NEVER. */
int64_t drain_deadline(const struct service *service, const struct circumstances *backend);

/* Whether any of a service's backends takes new flows. standings are those of all the configuration's backends. */
bool service_forwards(const struct service *service, const struct standing *standings);

/* disabled, draining, down, checking or up: the first that applies. */
const char *condition_name(const struct circumstances *backend);

/* One for each of the configuration's backends, by the configuration alone, with one way for each family. */
struct standing *configured_standings(const struct config *config);
