#include "control/history/history.h"

#include "control/daemon/lineage.h"
#include "control/daemon/orders.h"
#include "control/memory.h"

#include <stdlib.h>
#include <sys/param.h>

static bool has_second_chance(const struct service *service)
{
	bool takes_tcp = false;

	for (uint32_t i = 0; i < service->listen_count; i++)
		takes_tcp |=
			service->listens[i].protocol == IPPROTO_TCP || service->listens[i].protocol == PROTOCOL_ANY;
	return takes_tcp && service->second_chance && service->forward == FORWARD_GUE;
}

struct history *history_create(const struct config *config)
{
	struct history *history = allocate(1, sizeof(*history) + config->service_count * sizeof(struct tenures));

	history->service_count = config->service_count;
	return history;
}

void history_release(const struct history *history)
{
	struct history *last = shared_let_go(history);

	for (uint32_t i = 0; last && i < last->service_count; i++) {
		for (uint32_t j = 0; j < last->services[i].count; j++)
			era_release(last->services[i].items[j].era);
		free(last->services[i].items);
	}
	free(last);
}

/* It goes ahead of those that ended at the same time. */
static void insert(struct tenures *tenures, struct tenure tenure)
{
	uint32_t place = tenures->count++;

	tenures->items = reallocate(tenures->items, tenures->count, sizeof(tenure));
	for (; place && tenures->items[place - 1].ended <= tenure.ended; place--)
		tenures->items[place] = tenures->items[place - 1];
	tenures->items[place] = tenure;
}

static struct tenure take_out(struct tenures *tenures, struct tenure *tenure)
{
	const struct tenure taken = *tenure;

	memmove(tenure, tenure + 1, (tenures->items + --tenures->count - tenure) * sizeof(*tenure));
	return taken;
}

/* Notes that the service had the table of these standings for that time. Slots that are migrating count as moved: the
 * table that they come from is in the history too. */
static void record(struct tenures *tenures, const struct config *config, const struct service *service,
		   const struct standing *standings, struct tenure tenure)
{
	struct service_table table = service_table_prepare(config, service, standings);
	const uint64_t identity = era_identity(config, service, &table);

	for (uint32_t i = 0; i < tenures->count && !tenure.era; i++) {
		if (tenures->items[i].era->identity != identity)
			continue;

		const struct tenure known = take_out(tenures, &tenures->items[i]);

		tenure = (struct tenure){known.era, tenure.ended ? MIN(known.began, tenure.began) : known.began,
					 MAX(known.ended, tenure.ended)};
	}
	if (!tenure.era && !table.empty)
		tenure.era = era_create(config, service, &table);
	if (tenure.era)
		insert(tenures, tenure);
	service_table_free(&table);
}

/* Copies those that are of use to the service as it is now. Any that is in force ends at `end`. */
static void inherit(struct tenures *tenures, struct tenures last, uint64_t basis, int64_t end)
{
	tenures->items = allocate(last.count, sizeof(*tenures->items));
	for (const struct tenure *tenure = last.items; tenure < last.items + last.count; tenure++)
		if (tenure->era->basis == basis)
			tenures->items[tenures->count++] =
				(struct tenure){shared_hold(tenure->era), tenure->began, MIN(tenure->ended, end)};
}

const struct history *history_follow(const struct history *last, const struct config *before,
				     const struct situation *situation, int64_t now)
{
	const struct config *config = situation->config;
	struct history *history = history_create(config);
	struct lineage lineage = lineage_trace(last ? before : NULL, config);

	for (uint32_t i = 0; i < config->service_count; i++) {
		const struct service *service = &config->services[i];

		if (!has_second_chance(service))
			continue;
		if (last && lineage.services[i] != NO_ORIGIN)
			inherit(&history->services[i], last->services[lineage.services[i]], era_basis(config, service),
				now);
		record(&history->services[i], config, service, situation->standings, (struct tenure){NULL, now, NEVER});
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
			struct tenure tenure)
{
	struct lineage lineage = lineage_trace(past->config, config);
	struct standing *standings = allocate(past->config->backend_count, sizeof(*standings));

	for (uint32_t i = 0; i < config->service_count; i++) {
		if (lineage.services[i] == NO_ORIGIN || !has_second_chance(&config->services[i]))
			continue;

		const struct service *earlier = &past->config->services[lineage.services[i]];

		if (era_basis(past->config, earlier) != era_basis(config, &config->services[i]))
			continue;
		weigh_past(past, earlier, undrained, standings);
		record(&history->services[i], past->config, earlier, standings, tenure);
	}
	free(standings);
	lineage_free(&lineage);
}

const struct history *history_rebuild(const struct history *known, const struct config *config,
				      const struct past *pasts, size_t count, int64_t now)
{
	struct history *history = history_create(config);

	for (uint32_t i = 0; known && i < config->service_count; i++)
		inherit(&history->services[i], known->services[i], era_basis(config, &config->services[i]), NEVER);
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
