/* Keeps a history within its limits, by forgetting the tables that are least likely to be missed. */
#include "control/history/history.h"

#include "dataplane/contract/limits.h"

#include <sys/param.h>

/* Of all earlier tables together: 256 MiB in the data plane. A small table counts as a usual one. */
enum { SLOT_BUDGET = 128 << 20, SECOND = 1000 };

/* About what share of the live flows only this table can find. It places no flow in a way of its own if it lies on the
 * straight way between its neighbours, as each step of a slow start does; and flows are taken to be the fewer, the
 * shorter it lasted and the longer ago. */
static double worth(const struct history_line *line, uint32_t place, int64_t now)
{
	const double needless_moves = 0.002;
	const struct tenure *tenure = &line->tenures[place];
	const struct era *newer = tenure[place ? -1 : 1].era, *older = tenure[place + 1 < line->count ? 1 : -1].era;
	const double detour =
		era_distance(newer, tenure->era) + era_distance(tenure->era, older) - era_distance(newer, older);
	const int64_t lasted = MAX(tenure->ended - tenure->began, 0) + SECOND, ago = MAX(now - tenure->ended, 0);

	return (detour / 2 + needless_moves) * (tenure->ended ? (double)lasted / (double)(lasted + ago) : 1);
}

static void forget_one(struct history_line *line, int64_t now)
{
	uint32_t least = line->count - 1;
	double least_worth = 2;

	for (uint32_t place = line->count - earlier_part(line).count; place < line->count; place++) {
		const double its_worth = worth(line, place, now);

		if (its_worth <= least_worth) {
			least = place;
			least_worth = its_worth;
		}
	}
	era_release(line->tenures[least].era);
	memmove(&line->tenures[least], &line->tenures[least + 1], (--line->count - least) * sizeof(struct tenure));
}

static uint32_t tables_allowed(const struct history *history)
{
	/* What a transaction can number, beside the tables in force. */
	const uint32_t room = NO_TABLE - MAX_SERVICES - MAX_CLIENT_ZONES;
	uint64_t slots = 1, lines = 1;

	for (uint32_t i = 0; i < history->line_count; i++) {
		const struct history_line earlier = earlier_part(&history->lines[i]);

		slots += earlier.count ? MAX(earlier.tenures->era->size, DEFAULT_TABLE_SIZE) : 0;
		lines += earlier.count > 0;
	}
	return MIN(MAX(SLOT_BUDGET / slots, ASSURED_EARLIER_TABLES), MIN(room / lines, MOST_EARLIER_TABLES));
}

const struct history *history_finish(struct history *history, int64_t now)
{
	const uint32_t allowed = tables_allowed(history);

	for (uint32_t i = 0; i < history->line_count; i++) {
		struct history_line *line = &history->lines[i];

		while (earlier_part(line).count > allowed)
			forget_one(line, now);
		for (uint32_t j = 0; j < line->count; j++)
			history->digest = XXH3_64bits_withSeed(&line->tenures[j].era->identity, sizeof(uint64_t),
							       history->digest + i);
	}
	return history;
}
