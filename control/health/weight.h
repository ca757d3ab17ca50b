/* A backend's standing: how many new flows it gets, and whether its live flows stay. It is a pure function of the
 * backends' circumstances and the time, so any thread may call anything here. Times are in milliseconds. */
#pragma once

#include "control/config/config.h"

#define NEVER INT64_MAX

/* How long a backend that is down keeps its connections, which a move could only reset. */
enum { DOWN_PATIENCE = 30000 };

enum health { HEALTH_UP, HEALTH_CHECKING, HEALTH_DOWN };

/* What probes and the agent add to up or down. Zeroed, they add nothing. */
struct observations {
	uint8_t penalty; /* the percentage of its weight that it has lost */
	bool slow;	 /* which is why; otherwise it fails some probes */
	bool answers;	 /* if only to refuse */
	bool gives_load;
	uint16_t load; /* a percentage */
	enum backend_state agent_state;
	int64_t agent_draining_since;
	int64_t silent_since; /* if it does not answer; 0 where that is not known */
};

struct circumstances {
	uint16_t weight; /* these two are the operator's where there is a word, and else as configured */
	enum backend_state state;
	enum health health;
	uint16_t way;
	int64_t draining_since; /* if it is draining, or has weight 0 */
	int64_t down_since;	/* if it is down */
	int64_t warming_since;	/* when its slow start began, or 0 */
	struct observations observed;
};

/* Percentages of a backend's weight. */
struct factors {
	uint32_t health;
	uint32_t load;
	uint32_t slow_start;
};

enum { WEIGHT_PARTS = 10000 };

struct standing {
	uint32_t weight; /* effective, rounded up */
	enum keeps keeps;
	uint16_t way;	   /* its place in the list of ways, or NO_WAY */
	uint16_t rounding; /* what that added, in WEIGHT_PARTS */
};

/* Its effective weight, exactly. */
static inline uint64_t standing_parts(const struct standing *standing)
{
	return standing->weight * WEIGHT_PARTS - standing->rounding;
}

static inline bool is_draining(enum backend_state state, uint16_t weight)
{
	return state == BACKEND_DRAINING || (state == BACKEND_UP && !weight);
}

static inline bool backend_is_up(const struct circumstances *backend)
{
	return backend->state == BACKEND_UP && backend->health == HEALTH_UP;
}

/* An agent's 0% counts as a weight of 0. */
static inline bool has_weight(const struct circumstances *backend)
{
	return backend->weight && (!backend->observed.gives_load || backend->observed.load);
}

static inline bool is_usable(const struct circumstances *backend)
{
	return backend->state == BACKEND_UP && backend->health == HEALTH_UP && has_weight(backend);
}

static inline const char *penalty_cause(const struct observations *observed)
{
	return observed->slow ? "it answers far more slowly than the others" : "it fails some probes";
}

/* Sets what the configuration and the operator say of a backend, beside what has been observed. Where its agent gives
 * a state too, the stricter holds. */
void circumstances_heed(struct circumstances *backend, const struct backend *ordered, int64_t draining_since);

struct factors factors_of(const struct service *service, const struct circumstances *backend, int64_t now);

/* Whether all_down applies: none of the service's backends is usable, and some would be but for being down. */
bool is_all_down(const struct service *service, const struct circumstances *backends);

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
