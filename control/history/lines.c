/* Which lines a history has, and how they grow. */
#include "control/config/array.h"
#include "control/history/history.h"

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

static void add_line(struct history *history, struct history_line line)
{
	history->lines = array_grow(history->lines, history->line_count, sizeof(line));
	history->lines[history->line_count++] = line;
}

static void add_lines(struct history *history, const struct config *config, uint32_t place)
{
	const struct locality *locality = &config->services[place].locality;

	add_line(history, (struct history_line){place, UNLISTED, UNLISTED_CLIENTS});
	if (zone_of_label(config, &config->services[place], UNLISTED))
		add_line(history, (struct history_line){place, UNLISTED, UNLISTED_CLIENTS_ELSEWHERE});
	for (uint32_t i = 0; i < locality->zone_count; i++)
		add_line(history, (struct history_line){place, i + 1,
							XXH3_64bits(locality->zones[i], strlen(locality->zones[i]))});
}

struct history *history_create(const struct config *config)
{
	struct history *history = allocate(1, sizeof(*history) + (config->service_count + 1) * sizeof(uint32_t));

	for (uint32_t i = 0; i < config->service_count; i++) {
		if (has_second_chance(&config->services[i]))
			add_lines(history, config, i);
		history->first_lines[i + 1] = history->line_count;
	}
	return history;
}

struct history_line *history_find_line(const struct history *history, uint32_t service, uint64_t audience)
{
	for (uint32_t i = history->first_lines[service]; i < history->first_lines[service + 1]; i++)
		if (history->lines[i].audience == audience)
			return &history->lines[i];
	return NULL;
}

/* NULL if the line does not have that era. */
static struct tenure *find_tenure(const struct history_line *line, uint64_t identity)
{
	for (uint32_t i = 0; i < line->count; i++)
		if (line->tenures[i].era->identity == identity)
			return &line->tenures[i];
	return NULL;
}

void line_add(struct history_line *line, struct tenure tenure)
{
	struct tenure *known = find_tenure(line, tenure.era->identity);

	if (known) {
		era_release(known->era);
		if (!tenure.ended || (known->ended && known->began < tenure.began))
			tenure.began = known->began;
		tenure.ended = MAX(tenure.ended, known->ended);
	} else {
		line->tenures = array_grow(line->tenures, line->count, sizeof(tenure));
	}

	uint32_t place = known ? known - line->tenures : line->count++;

	for (; place && line->tenures[place - 1].ended <= tenure.ended; place--)
		line->tenures[place] = line->tenures[place - 1];
	line->tenures[place] = tenure;
}

void line_record(struct history_line *line, const struct situation *situation, const struct service *service,
		 const char *zone, struct tenure time)
{
	struct service_table table = service_table_for(situation, service, zone);

	/* Slots that are migrating count as moved, as the table that they come from is in the line too. */
	table.recipe.backlog = (struct backlog){0};
	if (!table.empty) {
		const struct tenure *known = find_tenure(line, era_identity(situation->config, service, &table));

		time.era = known ? era_hold(known->era) : era_create(situation->config, service, &table);
		line_add(line, time);
	}
	service_table_free(&table);
}

void history_release(const struct history *history)
{
	struct history *last = shared_let_go(history);

	if (!last)
		return;
	for (uint32_t i = 0; i < last->line_count; i++) {
		for (uint32_t j = 0; j < last->lines[i].count; j++)
			era_release(last->lines[i].tenures[j].era);
		free(last->lines[i].tenures);
	}
	free(last->lines);
	free(last);
}
