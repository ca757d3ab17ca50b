#include "control/snapshot/extras.h"

#include "control/config/registry.h"
#include "control/memory.h"

#include <stdlib.h>

static struct run place_edges(struct extras *extras, struct registry *placed, const struct edges *edges)
{
	if (!edges->count)
		return (struct run){0};

	struct run *run = registry_enter(placed, &edges->id, sizeof(edges->id), sizeof(*run));

	if (!run->count) {
		*run = (struct run){extras->edge_count, edges->count};
		extras->edge_count += edges->count;
	}
	return *run;
}

uint32_t extras_count_zones(const struct config *config)
{
	uint32_t count = 0;

	for (uint32_t i = 0; i < config->service_count; i++)
		count += config->services[i].locality.zone_count;
	return count;
}

struct extras extras_plan(const struct config *config)
{
	struct extras extras = {allocate(config->service_count, sizeof(*extras.filters))};
	struct registry placed = {0};

	for (uint32_t i = 0; i < config->service_count; i++) {
		const struct service *service = &config->services[i];

		for (enum family family = IPV4; family < FAMILY_COUNT; family++) {
			extras.filters[i][family] = place_edges(&extras, &placed, &service->filter.edges[family]);
			extras.zone_edge_count += service->locality.clients.edges[family].count;
		}
		extras.quic_config_count += service->quic.config_count;
		for (uint32_t j = 0; j < service->backend_count; j++)
			extras.server_id_count += service->backends[j].server_id.length > 0;
	}
	registry_free(&placed);
	return extras;
}

static void write_edges(filter_edge *edges, struct transaction_service *services, const struct config *config,
			const struct extras *extras)
{
	uint32_t written = 0;

	for (uint32_t i = 0; i < config->service_count; i++) {
		for (enum family family = IPV4; family < FAMILY_COUNT; family++) {
			const struct run run = services[i].filters[family] = extras->filters[i][family];

			if (!run.count || run.first < written)
				continue;
			memcpy(edges + written, config->services[i].filter.edges[family].items,
			       run.count * sizeof(*edges));
			written += run.count;
		}
	}
}

static void write_zones(char *file, const struct transaction *head, const struct config *config)
{
	struct transaction_service *services = (void *)(file + head->services.offset);
	filter_edge *items = (void *)(file + head->zone_edges.offset);
	uint32_t edge_count = 0, table_count = 0;

	for (uint32_t i = 0; i < config->service_count; i++) {
		const struct locality *locality = &config->services[i].locality;

		services[i].zone_tables = (struct run){table_count, locality->zone_count};
		table_count += locality->zone_count;
		for (enum family family = IPV4; locality->zone_count && family < FAMILY_COUNT; family++) {
			const struct edges *edges = &locality->clients.edges[family];

			services[i].zones[family] = (struct run){edge_count, edges->count};
			memcpy(items + edge_count, edges->items, edges->count * sizeof(*items));
			memcpy(file + head->zone_labels.offset + edge_count, edges->labels, edges->count);
			edge_count += edges->count;
		}
	}
}

void extras_write(char *file, const struct transaction *head, const struct config *config, const struct extras *extras)
{
	struct transaction_service *services = (void *)(file + head->services.offset);
	struct quic_config *quic_configs = (void *)(file + head->quic_configs.offset);
	struct transaction_server_id *server_ids = (void *)(file + head->server_ids.offset);
	uint32_t written = 0;

	write_edges((void *)(file + head->edges.offset), services, config, extras);
	write_zones(file, head, config);
	for (uint32_t i = 0; i < config->service_count; i++) {
		const struct service *service = &config->services[i];

		services[i].quic_id_length = service->quic.id_length;
		services[i].quic_configs = (struct run){written, service->quic.config_count};
		for (uint32_t j = 0; j < service->quic.config_count; j++)
			quic_configs[written++] = service->quic.configs[j];
		for (uint32_t j = 0; j < service->backend_count; j++)
			if (service->backends[j].server_id.length)
				*server_ids++ = (struct transaction_server_id){i, service->first_backend + j,
									       service->backends[j].server_id};
	}
}

void extras_free(struct extras *extras)
{
	free(extras->filters);
}
