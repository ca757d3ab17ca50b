#include "control/plan/movement.h"

#include "control/memory.h"
#include "control/snapshot/service_table.h"
#include "control/state/lineage.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

/* An address that the service has before or after the change, and its shares of the new flows. */
struct destination {
	const struct backend *earlier, *later; /* NULL where it is absent */
	double before, after;
	double kept;
};

/* The earlier backends come first, then those that are new, then nowhere: where an empty table sends flows. */
struct comparison {
	const struct service *before, *after;
	struct service_table first, second;
	struct destination *destinations;
	uint32_t *places; /* of the later backends among the destinations */
	uint32_t nowhere;
	bool same_numbering;
	bool rehashed; /* then where a flow went says nothing of where it will go */
};

static void list_destinations(struct comparison *comparison, const uint32_t *origins)
{
	const struct service *before = comparison->before, *after = comparison->after;

	comparison->destinations =
		allocate(before->backend_count + after->backend_count + 1, sizeof(struct destination));
	comparison->places = allocate(after->backend_count, sizeof(*comparison->places));
	comparison->nowhere = before->backend_count;
	comparison->same_numbering = before->backend_count == after->backend_count;
	for (uint32_t i = 0; i < before->backend_count; i++)
		comparison->destinations[i].earlier = &before->backends[i];
	for (uint32_t i = 0; i < after->backend_count; i++) {
		const uint32_t origin = origins[i] - before->first_backend;
		const bool stays = origin < before->backend_count &&
				   !address_compare(&before->backends[origin].address, &after->backends[i].address);

		comparison->places[i] = stays ? origin : comparison->nowhere++;
		comparison->destinations[comparison->places[i]].later = &after->backends[i];
		comparison->same_numbering &= comparison->places[i] == i;
	}
}

/* Walks the range of the hash in steps over which neither table changes its slot, as their sizes may differ. */
static void overlay_tables(struct comparison *comparison)
{
	const struct service_table *first = &comparison->first, *second = &comparison->second;
	const uint64_t first_size = first->recipe.size, second_size = second->recipe.size,
		       whole = first_size * second_size;
	struct destination *all = comparison->destinations;

	for (uint64_t here = 0, i = 0, j = 0; here < whole;) {
		const uint64_t first_end = (i + 1) * second_size, second_end = (j + 1) * first_size;
		const uint64_t end = MIN(first_end, second_end);
		struct destination *from = &all[first->empty ? comparison->nowhere : first->slots[i]];
		struct destination *to =
			&all[second->empty ? comparison->nowhere : comparison->places[second->slots[j]]];

		from->before += end - here;
		to->after += end - here;
		to->kept += from == to ? end - here : 0;
		i += end == first_end;
		j += end == second_end;
		here = end;
	}
	for (struct destination *each = all; each <= all + comparison->nowhere; each++) {
		each->before /= whole;
		each->after /= whole;
		each->kept = comparison->rehashed ? each->before * each->after : each->kept / whole;
	}
}

/* Clients that have one label before the change and one after it. With no table filled if theirs are the same, and then
 * every share is 0. */
static struct comparison compare_for(const struct prospect *prospect, const struct service *before,
				     const struct service *after, const uint32_t *origins, uint8_t earlier,
				     uint8_t later)
{
	const struct situation settled = {prospect->after->config, prospect->after->standings};
	const char *zone = zone_of_label(prospect->before->config, before, earlier);
	struct comparison comparison = {before, after};

	comparison.first = before->name ? service_table_for(prospect->before, before, zone)
					: service_table_prepare(prospect->before->config, before, NULL);
	comparison.second = service_table_for(&settled, after, zone_of_label(settled.config, after, later));
	comparison.rehashed = comparison.first.recipe.seed != comparison.second.recipe.seed ||
			      comparison.before->affinity != comparison.after->affinity;
	list_destinations(&comparison, origins);
	if (before->name && after->name && !comparison.rehashed && comparison.same_numbering &&
	    XXH128_isEqual(service_table_id(&comparison.first), service_table_id(&comparison.second)))
		return comparison;
	service_table_fill(&comparison.first);
	service_table_fill(&comparison.second);
	overlay_tables(&comparison);
	return comparison;
}

static void comparison_free(struct comparison *comparison)
{
	service_table_free(&comparison->first);
	service_table_free(&comparison->second);
	free(comparison->destinations);
	free(comparison->places);
}

static double moved_in(const struct comparison *comparison)
{
	double moved = 0;

	for (uint32_t i = 0; i <= comparison->nowhere; i++)
		moved += comparison->destinations[i].after - comparison->destinations[i].kept;
	return moved;
}

typedef bool label_pairs[MAX_SERVICE_ZONES + 1][MAX_SERVICE_ZONES + 1];

/* Labels change only at edges, so those of both sides show every pair that any client has. */
static void find_pairs(const struct filter *before, const struct filter *after, label_pairs pairs)
{
	for (enum family family = IPV4; family < FAMILY_COUNT; family++) {
		const struct edges *sides[] = {&before->edges[family], &after->edges[family]};

		for (unsigned side = 0; side < 2; side++)
			for (const filter_edge *edge = sides[side]->items;
			     edge < sides[side]->items + sides[side]->count; edge++)
				pairs[edges_label(sides[0], *edge)][edges_label(sides[1], *edge)] = true;
	}
}

/* How traffic divides among clients is not known, so with locality this is for those that the change moves most. A
 * service that is absent has no backends. */
static struct comparison compare_tables(const struct prospect *prospect, const struct service *before,
					const struct service *after, const uint32_t *origins)
{
	static const struct service absent = {.table_size = 1, .track = true};
	label_pairs pairs = {0};

	before = before ? before : &absent;
	after = after ? after : &absent;
	find_pairs(&before->locality.clients, &after->locality.clients, pairs);

	struct comparison most = compare_for(prospect, before, after, origins, UNLISTED, UNLISTED);

	for (uint32_t earlier = 0; earlier <= before->locality.zone_count; earlier++) {
		for (uint32_t later = !earlier; later <= after->locality.zone_count; later++) {
			if (!pairs[earlier][later])
				continue;

			struct comparison next = compare_for(prospect, before, after, origins, earlier, later);
			const bool moves_more = moved_in(&next) > moved_in(&most);

			comparison_free(moves_more ? &most : &next);
			most = moves_more ? next : most;
		}
	}
	return most;
}

static json_t *describe_totals(const struct prospect *prospect, const struct comparison *comparison)
{
	const struct service *after = comparison->after;
	double least = 0;

	for (uint32_t i = 0; i <= comparison->nowhere; i++) {
		const struct destination *each = &comparison->destinations[i];

		least += MAX(each->after - each->before, 0);
	}
	return json_pack("{sf sf ss* so*}", "moved", moved_in(comparison), "least_possible", least, "zone",
			 comparison->second.preference.zone, "migration",
			 after->name ? describe_migration(prospect->migrations, prospect->after, after) : NULL);
}

struct flows {
	uint64_t live;
	uint64_t held;	 /* their slot moves, and only tracking keeps them */
	uint64_t broken; /* they go to another backend */
};

/* Flows are counted by backend, not by slot, so those on slots that move are an estimate. */
static struct flows flows_of(const struct prospect *prospect, const struct comparison *comparison,
			     const struct destination *destination)
{
	const struct service *before = comparison->before, *after = comparison->after;

	if (!destination->earlier)
		return (struct flows){0};

	const uint64_t live =
		prospect->report->backends[before->first_backend + (destination->earlier - before->backends)]
			.tracked_flows;
	const double part = destination->before ? 1 - destination->kept / destination->before : 0;
	const uint64_t touched = lround(part * live);

	if (!destination->later ||
	    prospect->after->standings[after->first_backend + (destination->later - after->backends)].keeps ==
		    KEEPS_NONE)
		return (struct flows){live, .broken = live};
	if (prospect->before->config->seed != prospect->after->config->seed)
		return (struct flows){live, .broken = lround((1 - destination->after) * live)};
	return after->track ? (struct flows){live, .held = touched} : (struct flows){live, .broken = touched};
}

static void add_flows(json_t *object, struct flows flows)
{
	json_object_update_new(object, json_pack("{sI sI sI}", "live_flows", (json_int_t)flows.live, "held_flows",
						 (json_int_t)flows.held, "broken_flows", (json_int_t)flows.broken));
}

static void add_backend(json_t *backends, const struct destination *destination, const struct flows *flows)
{
	const struct backend *backend = destination->later ? destination->later : destination->earlier;
	const struct address_text address = address_text(&backend->address);
	json_t *object = json_pack("{ss sf sf sf sf}", "address", address.text, "before", destination->before, "after",
				   destination->after, "gained", destination->after - destination->kept, "lost",
				   destination->before - destination->kept);
	/* A name that passes to another address is two backends here. */
	char *name = json_object_get(backends, backend->name) ? format_text("%s (was %s)", backend->name, address.text)
							      : copy_text(backend->name);

	if (flows)
		add_flows(object, *flows);
	json_object_set_new(backends, name, object);
	free(name);
}

static json_t *describe_service(const struct prospect *prospect, const struct service *before,
				const struct service *after, const uint32_t *origins)
{
	struct comparison comparison = compare_tables(prospect, before, after, origins);
	json_t *answer = describe_totals(prospect, &comparison), *backends = json_object();
	struct flows total = {0};

	/* Backwards, so that a new backend has its name before the one that it replaces asks for it. */
	for (uint32_t i = comparison.nowhere; i--;) {
		const struct destination *destination = &comparison.destinations[i];
		const struct flows flows =
			prospect->report ? flows_of(prospect, &comparison, destination) : (struct flows){0};

		total = (struct flows){total.live + flows.live, total.held + flows.held, total.broken + flows.broken};
		if (destination->before || destination->after || flows.broken)
			add_backend(backends, destination, prospect->report ? &flows : NULL);
	}
	if (prospect->report)
		add_flows(answer, total);
	if (!before || !after)
		json_object_set_new(answer, before ? "removed" : "added", json_true());
	json_object_set_new(answer, "backends", backends);
	comparison_free(&comparison);
	return answer;
}

json_t *answer_movement(const struct prospect *prospect, const char *only)
{
	const struct config *before = prospect->before->config, *after = prospect->after->config;
	struct lineage lineage = lineage_trace(before, after);
	json_t *services = json_object();

	for (uint32_t i = 0; i < after->service_count; i++) {
		const struct service *service = &after->services[i];
		const uint32_t origin = lineage.services[i];

		if (!only || !strcmp(only, service->name))
			json_object_set_new(services, service->name,
					    describe_service(prospect,
							     origin == NO_ORIGIN || lineage.distant_heirs[origin]
								     ? NULL
								     : &before->services[origin],
							     service, lineage.backends + service->first_backend));
	}
	for (uint32_t i = 0; i < before->service_count; i++) {
		const struct service *service = &before->services[i];

		if ((lineage.service_heirs[i] == NO_ORIGIN || lineage.distant_heirs[i]) &&
		    (!only || !strcmp(only, service->name)))
			json_object_set_new(services, service->name,
					    describe_service(prospect, service, NULL, lineage.backends));
	}
	lineage_free(&lineage);
	return services;
}

json_t *summarise_movement(const struct prospect *prospect, const struct service *before, const struct service *after,
			   const uint32_t *origins)
{
	struct comparison comparison = compare_tables(prospect, before, after, origins);
	json_t *answer = describe_totals(prospect, &comparison);

	comparison_free(&comparison);
	if (json_real_value(json_object_get(answer, "moved")))
		return answer;
	json_decref(answer);
	return NULL;
}
