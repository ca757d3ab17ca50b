#include "control/history/history.h"

#include "control/daemon/lineage.h"
#include "control/daemon/orders.h"
#include "control/memory.h"
#include "dataplane/contract/tunnel.h"

#include <stdlib.h>
#include <sys/param.h>

/* It goes ahead of those that ended at the same time. */
static void insert(struct line *line, struct tenure tenure)
{
	uint32_t place = line->count++;

	line->tenures = reallocate(line->tenures, line->count, sizeof(tenure));
	for (; place && line->tenures[place - 1].ended <= tenure.ended; place--)
		line->tenures[place] = line->tenures[place - 1];
	line->tenures[place] = tenure;
}

/* Takes the tenure of that era out of the line. It has no era if there is none. */
static struct tenure take_out(struct line *line, uint64_t identity)
{
	for (uint32_t i = 0; i < line->count; i++) {
		const struct tenure tenure = line->tenures[i];

		if (tenure.era->identity != identity)
			continue;
		memmove(&line->tenures[i], &line->tenures[i + 1], (--line->count - i) * sizeof(tenure));
		return tenure;
	}
	return (struct tenure){0};
}

/* Notes that, for that time, the line had the situation's table for the zone. Slots that are migrating count as moved,
 * as the table that they come from is in the line too. */
static void record(struct line *line, const struct situation *situation, const struct service *service,
		   const char *zone, struct tenure time)
{
	struct service_table table = service_table_for(situation, service, zone);

	table.recipe.backlog = (struct backlog){0};

	const struct tenure known = take_out(line, era_identity(situation->config, service, &table));

	if (known.era && time.ended)
		insert(line, (struct tenure){known.era, MIN(known.began, time.began), MAX(known.ended, time.ended)});
	else if (known.era)
		insert(line, known);
	else if (!table.empty)
		insert(line, (struct tenure){era_create(situation->config, service, &table), time.began, time.ended});
	service_table_free(&table);
}

/* The zones of the first backends that take flows, but for this balancer's, and no more than there are hops. */
static void record_other_zones(struct line *line, const struct situation *situation, const struct service *service)
{
	const char *zones[1 + GUE_MOST_HOPS] = {situation->config->node.zone};
	unsigned count = 1;

	for (uint32_t i = 0; i < service->backend_count && count <= GUE_MOST_HOPS; i++) {
		bool is_new = service->backends[i].zone && situation->standings[service->first_backend + i].weight;

		for (unsigned j = 0; j < count; j++)
			is_new &= !is_in_zone(&service->backends[i], zones[j]);
		if (is_new)
			zones[count++] = service->backends[i].zone;
	}
	while (--count)
		record(line, situation, service, zones[count], (struct tenure){0});
}

/* Copies the tenures that are of use to the service as it is now. The one in force ends at `end`. */
static void inherit(struct line *line, const struct history *last, uint32_t origin, const struct config *config,
		    int64_t end)
{
	const uint64_t basis = era_basis(config, &config->services[line->service]);
	const struct line *own = history_find_line(last, origin, line->audience);
	/* The clients of a zone that is new were unlisted before. */
	const struct line *source = own ? own : history_find_line(last, origin, UNLISTED_CLIENTS);

	if (!source || line->audience == UNLISTED_CLIENTS_ELSEWHERE)
		return;
	line->tenures = allocate(source->count, sizeof(*line->tenures));
	for (const struct tenure *tenure = source->tenures; tenure < source->tenures + source->count; tenure++)
		if (tenure->era->basis == basis)
			line->tenures[line->count++] =
				(struct tenure){shared_hold(tenure->era), tenure->began, MIN(tenure->ended, end)};
}

const struct history *history_follow(const struct history *last, const struct config *before,
				     const struct situation *situation, int64_t now)
{
	const struct config *config = situation->config;
	struct history *history = history_create(config);
	struct lineage lineage = lineage_trace(before, config);

	for (struct line *line = history->lines; line < history->lines + history->line_count; line++) {
		const struct service *service = &config->services[line->service];

		if (lineage.services[line->service] != NO_ORIGIN)
			inherit(line, last, lineage.services[line->service], config, now);
		if (line->audience == UNLISTED_CLIENTS_ELSEWHERE)
			record_other_zones(line, situation, service);
		else
			record(line, situation, service, zone_of_label(config, service, line->label),
			       (struct tenure){NULL, now, NEVER});
	}
	lineage_free(&lineage);
	return history_finish(history, now);
}

static void weigh_past(const struct past *past, const struct service *service, bool undrained,
		       struct standing *standings)
{
	struct circumstances *backends = allocate(service->backend_count, sizeof(*backends));

	for (uint32_t i = 0; i < service->backend_count; i++) {
		const struct backend *configured = &service->backends[i];
		struct backend backend =
			past->words ? overruled(*configured, &past->words[service->first_backend + i]) : *configured;

		if (undrained && is_draining(backend.state, backend.weight)) {
			backend.state = BACKEND_UP;
			backend.weight = backend.weight ? backend.weight : configured->weight;
		}
		backends[i] = (struct circumstances){backend.weight, backend.state, HEALTH_UP};
	}
	weigh_service(service, backends, 0, standings + service->first_backend);
	free(backends);
}

static void record_past(struct history *history, const struct config *config, const struct past *past, bool undrained,
			struct tenure time)
{
	struct lineage lineage = lineage_trace(past->config, config);
	struct standing *standings = allocate(past->config->backend_count, sizeof(*standings));
	const struct situation situation = {past->config, standings};

	for (struct line *line = history->lines; line < history->lines + history->line_count; line++) {
		const struct service *service = &config->services[line->service];
		const uint32_t origin = lineage.services[line->service];
		const struct service *earlier = origin == NO_ORIGIN ? NULL : &past->config->services[origin];

		if (!earlier || line->audience == UNLISTED_CLIENTS_ELSEWHERE ||
		    era_basis(past->config, earlier) != era_basis(config, service))
			continue;
		if (line->label == UNLISTED)
			weigh_past(past, earlier, undrained, standings);

		const uint8_t label =
			line->label == UNLISTED
				? UNLISTED
				: locality_find_zone(&earlier->locality, zone_of_label(config, service, line->label));

		/* The zone is this balancer's, wherever the past comes from. */
		record(line, &situation, earlier, zone_of_label(config, earlier, label), time);
	}
	free(standings);
	lineage_free(&lineage);
}

const struct history *history_rebuild(const struct history *known, const struct config *config,
				      const struct past *pasts, size_t count, int64_t now)
{
	struct history *history = history_create(config);

	for (uint32_t i = 0; known && i < history->line_count; i++)
		inherit(&history->lines[i], known, history->lines[i].service, config, NEVER);
	/* This table may never have been in force, so it ranks last. */
	if (count)
		record_past(history, config, &pasts[count - 1], true, (struct tenure){0});
	for (size_t i = 0; i < count; i++)
		record_past(history, config, &pasts[i], false,
			    (struct tenure){NULL, pasts[i].since, i + 1 < count ? MIN(pasts[i + 1].since, now) : now});
	return history_finish(history, now);
}

const struct history *history_begin(const struct situation *situation)
{
	const struct history *rebuilt =
		history_rebuild(NULL, situation->config, &(struct past){situation->config}, 1, 0);
	const struct history *history = history_follow(rebuilt, situation->config, situation, 0);

	history_release(rebuilt);
	return history;
}
