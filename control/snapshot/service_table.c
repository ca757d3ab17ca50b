#include "control/snapshot/service_table.h"

#include "control/memory.h"

#include <stdlib.h>

/* Where rounding would blur the shares, all weights are given in parts. A table is the same at any scale. */
static void refine_weights(struct member *members, const struct service *service, const struct standing *standings)
{
	bool rounded = false;

	for (uint32_t i = 0; i < service->backend_count; i++)
		rounded |= standings[i].rounding > 0;
	for (uint32_t i = 0; rounded && i < service->backend_count; i++)
		members[i].weight = standings[i].weight * WEIGHT_PARTS - standings[i].rounding;
}

struct service_table service_table_prepare(const struct config *config, const struct service *service,
					   const struct standing *standings)
{
	struct member *members = allocate(service->backend_count, sizeof(*members));
	struct service_table table = {
		.recipe = {service->scheduler, config->seed, service->table_size, service->slack, members,
			   service->backend_count},
		.empty = true,
	};

	for (uint32_t i = 0; i < service->backend_count; i++) {
		members[i] = (struct member){service->backends[i].name, standings[service->first_backend + i].weight};
		table.empty &= !members[i].weight;
	}
	if (standings)
		refine_weights(members, service, standings + service->first_backend);
	return table;
}

void service_table_fill(struct service_table *table)
{
	if (table->empty)
		return;
	table->slots = reallocate(NULL, table->recipe.size, sizeof(*table->slots));
	table->recipe.scheduler->fill(&table->recipe, table->slots);
}

void service_table_free(struct service_table *table)
{
	free((void *)table->recipe.members);
	free(table->slots);
}

XXH128_hash_t service_table_id(const struct service_table *table)
{
	const struct recipe *recipe = &table->recipe;
	const uint64_t settings[] = {recipe->seed, recipe->size, recipe->slack};
	XXH3_state_t state;

	XXH3_128bits_reset(&state);
	XXH3_128bits_update(&state, settings, sizeof(settings));
	XXH3_128bits_update(&state, recipe->scheduler->name, strlen(recipe->scheduler->name) + 1);
	for (const struct member *member = recipe->members; member < recipe->members + recipe->member_count; member++) {
		XXH3_128bits_update(&state, &member->weight, sizeof(member->weight));
		XXH3_128bits_update(&state, member->name, strlen(member->name) + 1);
	}
	return XXH3_128bits_digest(&state);
}
