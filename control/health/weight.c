#include "control/health/weight.h"

#include "control/memory.h"

struct standing *configured_standings(const struct config *config)
{
	struct standing *standings = allocate(config->backend_count, sizeof(*standings)), *standing = standings;

	for (const struct service *service = config->services; service < config->services + config->service_count;
	     service++) {
		for (const struct backend *backend = service->backends;
		     backend < service->backends + service->backend_count; backend++) {
			*standing++ = (struct standing){
				.weight = backend->state == BACKEND_UP ? backend->weight : 0,
				.keeps = backend->state == BACKEND_DISABLED ? KEEPS_NONE : KEEPS_ALL,
				.way = backend->address.family,
			};
		}
	}
	return standings;
}
