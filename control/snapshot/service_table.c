#include "control/snapshot/service_table.h"

#include "control/memory.h"

#include <stdlib.h>

/* Where rounding would blur the shares, all weights are given in parts. A table is the same at any scale, but
 * for a ring, whose points go by the weights themselves. */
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
			   service->backend_count, service->points},
		.empty = true,
	};

	for (uint32_t i = 0; i < service->backend_count; i++) {
		const struct backend *backend = &service->backends[i];

		members[i] = (struct member){backend->name,
					     standings ? standings[service->first_backend + i].weight : backend->weight,
					     backend->weight, backend->placement};
		table.empty &= !members[i].weight;
	}
	if (standings && !service->scheduler->takes_points)
		refine_weights(members, service, standings + service->first_backend);
	return table;
}

struct service_table service_table_in(const struct situation *situation, const struct service *service)
{
	struct service_table table = service_table_prepare(situation->config, service, situation->standings);

	table.recipe.backlog = situation_backlog(situation, service);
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

static void add_placement(XXH3_state_t *state, const struct scheduler *scheduler, const struct member *member)
{
	const struct placement *placement = &member->placement;
	const char *group = placement->group ? placement->group : "";
	const uint32_t numbers[] = {member->configured_weight, scheduler->goes_by_position ? placement->position : 0,
				    placement->range_count};

	if (scheduler->takes_groups)
		XXH3_128bits_update(state, group, strlen(group) + 1);
	if (scheduler->goes_by_position || scheduler->takes_ranges)
		XXH3_128bits_update(state, numbers, sizeof(numbers));
	if (placement->range_count)
		XXH3_128bits_update(state, placement->ranges, placement->range_count * sizeof(*placement->ranges));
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
		add_placement(&state, recipe->scheduler, member);
	}
	if (recipe->scheduler->takes_points)
		XXH3_128bits_update(&state, &recipe->points, sizeof(recipe->points));
	if (recipe->backlog.count)
		XXH3_128bits_update(&state, recipe->backlog.stays, recipe->backlog.count * sizeof(struct stay));
	return XXH3_128bits_digest(&state);
}
