#include "control/health/weight.h"

#include "control/memory.h"

#include <stdlib.h>
#include <sys/param.h>

static uint32_t effective_weight(const struct circumstances *backend)
{
	return backend->state == BACKEND_UP && backend->health == HEALTH_UP ? backend->weight : 0;
}

int64_t drain_deadline(const struct service *service, const struct circumstances *backend)
{
	if (!service->drain_timeout || !is_draining(backend->state, backend->weight))
		return NEVER;
	return backend->draining_since + service->drain_timeout * 1000L;
}

int64_t weigh_service(const struct service *service, const struct circumstances *backends, int64_t now,
		      struct standing *standings)
{
	int64_t next_change = NEVER;
	bool has_refuge = false;

	for (uint32_t i = 0; i < service->backend_count; i++)
		has_refuge |= effective_weight(&backends[i]) > 0;
	for (uint32_t i = 0; i < service->backend_count; i++) {
		const struct circumstances *backend = &backends[i];
		/* With nowhere to move to, the fault is likely on this side, and flows are best left for its end. */
		const bool failing = backend->health == HEALTH_DOWN && has_refuge;
		const int64_t end =
			MIN(drain_deadline(service, backend), failing ? backend->down_since + DOWN_PATIENCE : NEVER);

		standings[i] = (struct standing){effective_weight(backend), KEEPS_NONE, backend->way};
		if (backend->state == BACKEND_DISABLED || end <= now)
			continue;
		standings[i].keeps = failing ? KEEPS_CONNECTIONS : KEEPS_ALL;
		next_change = MIN(next_change, end);
	}
	return next_change;
}

bool service_forwards(const struct service *service, const struct standing *standings)
{
	for (uint32_t i = 0; i < service->backend_count; i++)
		if (standings[service->first_backend + i].weight)
			return true;
	return false;
}

const char *condition_name(const struct circumstances *backend)
{
	if (backend->state != BACKEND_UP)
		return backend_state_name(backend->state);
	return (const char *const[]){"up", "checking", "down"}[backend->health];
}

struct standing *configured_standings(const struct config *config)
{
	struct standing *standings = allocate(config->backend_count, sizeof(*standings));

	for (const struct service *service = config->services; service < config->services + config->service_count;
	     service++) {
		struct circumstances *backends = allocate(service->backend_count, sizeof(*backends));

		for (uint32_t i = 0; i < service->backend_count; i++)
			backends[i] = (struct circumstances){service->backends[i].weight, service->backends[i].state,
							     HEALTH_UP, service->backends[i].address.family};
		weigh_service(service, backends, 0, standings + service->first_backend);
		free(backends);
	}
	return standings;
}
