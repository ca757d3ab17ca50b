#include "control/snapshot/locality.h"

#include <sys/param.h>

const char *zone_of_label(const struct config *config, const struct service *service, uint8_t label)
{
	const struct locality *locality = &service->locality;

	if (label != UNLISTED)
		return locality->zones[label - 1];
	return locality->on && locality->prefer == PREFER_LOCAL ? config->node.zone : NULL;
}

struct preference preference_for(const struct standing *standings, const struct service *service, const char *zone)
{
	uint64_t configured = 0, inside = 0, all = 0;

	for (uint32_t i = 0; zone && i < service->backend_count; i++) {
		const struct backend *backend = &service->backends[i];
		const uint64_t parts = standing_parts(&standings[service->first_backend + i]);

		all += parts;
		if (!is_in_zone(backend, zone) || (backend->backup && !parts))
			continue;
		inside += parts;
		/* The operator may have given weight to one that the file gives none. */
		configured += backend->weight ? (uint64_t)backend->weight * WEIGHT_PARTS : parts;
	}
	if (!inside)
		return (struct preference){zone, .spill = zone ? HUNDRED_PERCENT : 0};

	const uint32_t healthy = MIN(inside * HUNDRED_PERCENT / configured, HUNDRED_PERCENT),
		       threshold = service->locality.spill_below;
	const uint32_t spill = healthy < threshold ? HUNDRED_PERCENT - healthy * HUNDRED_PERCENT / threshold : 0;

	/* The other zones may be ailing too, so they never get more than their weight would give them anyway. */
	return (struct preference){zone, healthy, MIN(spill, (all - inside) * HUNDRED_PERCENT / all), inside < all};
}

void locality_share_out(const struct situation *situation, const struct service *service,
			struct transaction_backend *backends)
{
	const struct standing *standings = situation->standings + service->first_backend;
	const char *own_zone = zone_of_label(situation->config, service, UNLISTED);
	uint64_t totals[POOL_LIMIT] = {0};

	for (uint32_t i = 0; i < service->backend_count; i++) {
		const struct backend *backend = &service->backends[i];

		backends[i].due.pool = is_in_zone(backend, own_zone)
					       ? POOL_LIMIT - 1
					       : locality_find_zone(&service->locality, backend->zone);
		totals[backends[i].due.pool] += standing_parts(&standings[i]);
	}
	for (uint32_t i = 0; i < service->backend_count; i++)
		if (standings[i].weight)
			backends[i].due.share =
				MAX(standing_parts(&standings[i]) * WHOLE_SHARE / totals[backends[i].due.pool], 1);
}
