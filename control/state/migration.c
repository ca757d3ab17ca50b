#include "control/state/migration.h"

#include "control/clock.h"
#include "control/config/array.h"
#include "control/snapshot/service_table.h"
#include "control/state/lineage.h"

#include <stdlib.h>
#include <sys/param.h>

enum { SECOND = 1000, SECONDS_AN_HOUR = 3600 };

/* Slots move on whole seconds from the start, so that a fast rate is still one swap a second. */
static uint32_t slots_moved(const struct migration *migration, const struct service *service, int64_t now)
{
	const unsigned __int128 seconds = now > migration->started ? (now - migration->started) / SECOND : 0;

	return MIN(seconds * service->slots_an_hour / SECONDS_AN_HOUR, migration->count);
}

static int64_t seconds_to_move(const struct service *service, uint64_t slots)
{
	return (slots * SECONDS_AN_HOUR + service->slots_an_hour - 1) / service->slots_an_hour;
}

static struct migrations *migrations_create(const struct config *config)
{
	struct migrations *migrations =
		allocate(1, sizeof(*migrations) + config->service_count * sizeof(struct migration));

	migrations->service_count = config->service_count;
	return migrations;
}

static void add_stay(struct migration *migration, struct stay stay)
{
	migration->stays = array_grow(migration->stays, migration->count, sizeof(stay));
	migration->stays[migration->count++] = stay;
}

/* One side of a change of a service, with the table that says who owns what when all backends are well. */
struct side {
	const struct service *service;
	struct service_table owners;
};

static void list_stays(struct migration *migration, const struct side *before, const struct side *after,
		       const uint32_t *origins)
{
	/* For each earlier backend, its index now plus one. One that has gone, or takes no flows, holds nothing. */
	uint32_t *heirs = allocate(before->service->backend_count, sizeof(*heirs));

	for (uint32_t i = 0; i < after->service->backend_count; i++)
		if (origins[i] != NO_ORIGIN && after->service->backends[i].weight &&
		    after->service->backends[i].state == BACKEND_UP)
			heirs[origins[i] - before->service->first_backend] = i + 1;
	for (uint32_t slot = 0; slot < after->service->table_size; slot++) {
		const uint32_t heir = heirs[before->owners.slots[slot]];

		if (heir && heir - 1 != after->owners.slots[slot])
			add_stay(migration, (struct stay){slot, heir - 1});
	}
	free(heirs);
}

static bool keeps_its_backends(const struct side *before, const struct side *after, const uint32_t *origins)
{
	for (uint32_t i = 0; i < after->service->backend_count; i++)
		if (origins[i] != before->service->first_backend + i)
			return false;
	return XXH128_isEqual(service_table_id(&before->owners), service_table_id(&after->owners));
}

static struct migration follow_service(const struct migration *last, struct side *before, struct side *after,
				       const uint32_t *origins, int64_t now)
{
	const uint32_t moved = slots_moved(last, before->service, now);
	struct migration migration = {now};

	/* A change elsewhere must not set its clock back. */
	if (keeps_its_backends(before, after, origins) &&
	    before->service->slots_an_hour == after->service->slots_an_hour) {
		migration.started = last->started;
		for (uint32_t i = 0; moved < last->count && i < last->count; i++)
			add_stay(&migration, last->stays[i]);
	} else if (!before->owners.empty && !after->owners.empty) {
		if (last->count)
			before->owners.recipe.backlog = (struct backlog){last->stays + moved, last->count - moved};
		service_table_fill(&before->owners);
		service_table_fill(&after->owners);
		list_stays(&migration, before, after, origins);
	}
	return migration;
}

static bool has_slots(const struct config *config)
{
	for (uint32_t i = 0; config && i < config->service_count; i++)
		if (config->services[i].scheduler->takes_ranges)
			return true;
	return false;
}

const struct migrations *migrations_follow(const struct migrations *last, const struct config *before,
					   const struct config *after, int64_t now)
{
	/* With another key, size or affinity a slot stands for other flows, and there is nothing to hold on to. */
	if (!has_slots(before) || before->seed != after->seed)
		return NULL;

	struct migrations *migrations = migrations_create(after);
	struct lineage lineage = lineage_trace(before, after);

	for (uint32_t i = 0; i < after->service_count; i++) {
		const uint32_t origin = lineage.services[i];
		const struct service *service = &after->services[i];
		const struct service *earlier = origin == NO_ORIGIN ? NULL : &before->services[origin];

		if (!earlier || !earlier->scheduler->takes_ranges || earlier->scheduler != service->scheduler ||
		    earlier->table_size != service->table_size || earlier->affinity != service->affinity)
			continue;

		struct side from = {earlier, service_table_prepare(before, earlier, NULL)};
		struct side to = {service, service_table_prepare(after, service, NULL)};

		migrations->services[i] = follow_service(last ? &last->services[origin] : &(struct migration){0}, &from,
							 &to, lineage.backends + service->first_backend, now);
		service_table_free(&from.owners);
		service_table_free(&to.owners);
	}
	lineage_free(&lineage);
	return migrations;
}

void migrations_release(const struct migrations *migrations)
{
	struct migrations *last = shared_let_go(migrations);

	for (uint32_t i = 0; last && i < last->service_count; i++)
		free(last->services[i].stays);
	free(last);
}

int64_t migrations_apply(const struct migrations *migrations, int64_t now, struct situation *situation)
{
	int64_t next = NEVER;

	free(situation->backlogs);
	situation->backlogs = migrations ? allocate(migrations->service_count, sizeof(struct backlog)) : NULL;
	for (uint32_t i = 0; migrations && i < migrations->service_count; i++) {
		const struct migration *migration = &migrations->services[i];
		const struct service *service = &situation->config->services[i];
		const uint32_t moved = slots_moved(migration, service, now);

		if (moved == migration->count)
			continue;
		situation->backlogs[i] = (struct backlog){migration->stays + moved, migration->count - moved};
		next = MIN(next, migration->started + SECOND * seconds_to_move(service, moved + 1));
	}
	return next;
}

json_t *describe_migration(const struct migrations *migrations, const struct situation *situation,
			   const struct service *service)
{
	const uint32_t left = situation_backlog(situation, service).count;

	if (!left)
		return NULL;

	const uint32_t count = migrations->services[service - situation->config->services].count;

	return json_pack("{si si sI}", "slots", count, "moved", count - left, "seconds_left",
			 (json_int_t)(seconds_to_move(service, count) - seconds_to_move(service, count - left)));
}

json_t *migrations_encode(const struct migrations *migrations)
{
	json_t *stored = NULL;

	for (uint32_t i = 0; migrations && i < migrations->service_count; i++) {
		const struct migration *migration = &migrations->services[i];

		if (!migration->count)
			continue;

		json_t *stays = json_array();

		for (uint32_t j = 0; j < migration->count; j++)
			json_array_append_new(stays,
					      json_pack("[ii]", migration->stays[j].slot, migration->stays[j].member));
		stored = stored ? stored : json_array();
		json_array_append_new(stored, json_pack("{si sI so}", "service", i, "started",
							(json_int_t)migration->started, "stays", stays));
	}
	return stored;
}

static bool decode_migration(json_t *stored, const struct config *config, struct migrations *migrations)
{
	json_t *stays, *item;
	json_int_t started;
	uint32_t place;
	struct stay stay;
	size_t index;

	if (json_unpack(stored, "{si sI so}", "service", &place, "started", &started, "stays", &stays) ||
	    place >= config->service_count || !config->services[place].scheduler->takes_ranges || !is_a_time(started))
		return false;
	migrations->services[place].started = started;
	json_array_foreach (stays, index, item) {
		if (json_unpack(item, "[ii]", &stay.slot, &stay.member) ||
		    stay.slot >= config->services[place].table_size ||
		    stay.member >= config->services[place].backend_count)
			return false;
		add_stay(&migrations->services[place], stay);
	}
	return true;
}

bool migrations_decode(json_t *stored, const struct config *config, const struct migrations **migrations)
{
	struct migrations *decoded = stored ? migrations_create(config) : NULL;

	*migrations = decoded;
	for (size_t i = 0; decoded && i < json_array_size(stored); i++)
		if (!decode_migration(json_array_get(stored, i), config, decoded))
			return false;
	return true;
}
