#include "control/snapshot/fingerprint.h"

#include "control/config/notation.h"
#include "control/snapshot/service_table.h"

static uint64_t add_name(uint64_t hash, const char *name)
{
	return XXH3_64bits_withSeed(name ? name : "", name ? strlen(name) : 0, hash);
}

/* Of all that decides where new flows go, but for the balancer's own zone and what it has seen. */
static uint64_t load_fingerprint(const struct service *service)
{
	const struct locality *locality = &service->locality;
	const uint64_t settings[] = {service->load.max_load,
				     service->load.hot_above,
				     service->load.hot_ways,
				     locality->on,
				     locality->prefer,
				     locality->spill_below,
				     locality->clients.edges[IPV4].id.low64,
				     locality->clients.edges[IPV6].id.low64};
	uint64_t hash = XXH3_64bits(settings, sizeof(settings));

	for (uint32_t i = 0; i < locality->zone_count; i++)
		hash = add_name(hash, locality->zones[i]);
	for (uint32_t i = 0; locality->on && i < service->backend_count; i++)
		hash = add_name(hash + service->backends[i].weight, service->backends[i].zone);
	return hash;
}

uint64_t service_fingerprint(const struct situation *situation, const struct service *service)
{
	struct service_table table = service_table_for(situation, service, NULL);
	const uint64_t settings[] = {service_table_id(&table).low64,
				     load_fingerprint(service),
				     service->forward,
				     service->gue_port,
				     service->affinity,
				     service->filter.edges[IPV4].id.low64,
				     service->filter.edges[IPV6].id.low64};
	uint64_t hash = XXH3_64bits(settings, sizeof(settings)), sum = 0;

	hash = XXH3_64bits_withSeed(&service->quic, sizeof(service->quic), hash);
	for (uint32_t i = 0; i < service->backend_count; i++) {
		const struct backend *backend = &service->backends[i];

		hash = XXH3_64bits_withSeed(&backend->address, sizeof(backend->address), hash);
		hash = XXH3_64bits_withSeed(&backend->mac, sizeof(backend->mac), hash);
		hash = XXH3_64bits_withSeed(&backend->server_id, sizeof(backend->server_id), hash);
	}
	/* A sum, as the order of the listens means nothing. */
	for (uint32_t i = 0; i < service->listen_count; i++) {
		const struct listen_text listen = listen_text(&service->listens[i]);

		sum += XXH3_64bits_withSeed(listen.text, strlen(listen.text), hash);
	}
	service_table_free(&table);
	return sum;
}

uint64_t situation_fingerprint(const struct situation *situation)
{
	uint64_t sum = 0;

	for (uint32_t i = 0; i < situation->config->service_count; i++)
		sum += service_fingerprint(situation, &situation->config->services[i]);
	return sum;
}
