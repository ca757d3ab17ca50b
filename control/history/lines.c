/* Which lines a history has. */
#include "control/config/array.h"
#include "control/history/history.h"

#include <stdlib.h>

static bool has_second_chance(const struct service *service)
{
	bool takes_tcp = false;

	for (uint32_t i = 0; i < service->listen_count; i++)
		takes_tcp |=
			service->listens[i].protocol == IPPROTO_TCP || service->listens[i].protocol == PROTOCOL_ANY;
	return takes_tcp && service->second_chance && service->forward == FORWARD_GUE;
}

static void add_line(struct history *history, struct line line)
{
	history->lines = array_grow(history->lines, history->line_count, sizeof(line));
	history->lines[history->line_count++] = line;
}

static void add_lines(struct history *history, const struct config *config, uint32_t place)
{
	const struct locality *locality = &config->services[place].locality;

	add_line(history, (struct line){place, UNLISTED, UNLISTED_CLIENTS});
	if (zone_of_label(config, &config->services[place], UNLISTED))
		add_line(history, (struct line){place, UNLISTED, UNLISTED_CLIENTS_ELSEWHERE});
	for (uint32_t i = 0; i < locality->zone_count; i++)
		add_line(history,
			 (struct line){place, i + 1, XXH3_64bits(locality->zones[i], strlen(locality->zones[i]))});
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

struct line *history_find_line(const struct history *history, uint32_t service, uint64_t audience)
{
	for (uint32_t i = history->first_lines[service]; i < history->first_lines[service + 1]; i++)
		if (history->lines[i].audience == audience)
			return &history->lines[i];
	return NULL;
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
