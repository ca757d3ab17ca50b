/* Keeps a history within its limits, by forgetting the tables that are least likely to be missed. */
#include "control/history/history.h"

#include <sys/param.h>

/* Of all earlier tables together: 256 MiB in the data plane. A small table counts as a usual one, which bounds their
 * number too. */
enum { SLOT_BUDGET = 128 << 20, SECOND = 1000 };

/* About what share of the live flows only this table can find. It places no flow in a way of its own if it lies on the
 * straight way between its neighbours, as each step of a slow start does; and flows are taken to be the fewer, the
 * shorter it lasted and the longer ago. */
static double worth(struct tenures tenures, uint32_t place, int64_t now)
{
	const double needless_moves = 0.002;
	const struct tenure *tenure = &tenures.items[place];
	const struct era *newer = tenure[place ? -1 : 1].era, *older = tenure[place + 1 < tenures.count ? 1 : -1].era;
	const double detour =
		era_distance(newer, tenure->era) + era_distance(tenure->era, older) - era_distance(newer, older);
	const int64_t lasted = MAX(tenure->ended - tenure->began, 0) + SECOND, ago = MAX(now - tenure->ended, 0);

	return (detour / 2 + needless_moves) * (tenure->ended ? (double)lasted / (double)(lasted + ago) : 1);
}

static void forget_one(struct tenures *tenures, uint32_t first_earlier, int64_t now)
{
	uint32_t least = first_earlier;
	double least_worth = 2;

	for (uint32_t place = first_earlier; place < tenures->count; place++) {
		const double its_worth = worth(*tenures, place, now);

		if (its_worth <= least_worth) {
			least = place;
			least_worth = its_worth;
		}
	}
	era_release(tenures->items[least].era);
	memmove(&tenures->items[least], &tenures->items[least + 1], (--tenures->count - least) * sizeof(struct tenure));
}

static uint32_t tables_allowed(const struct history *history)
{
	uint64_t slots = 1;

	for (uint32_t i = 0; i < history->service_count; i++)
		if (earlier_tenures(history, i).count)
			slots += MAX(earlier_tenures(history, i).items->era->size, DEFAULT_TABLE_SIZE);
	return MIN(MAX(SLOT_BUDGET / slots, ASSURED_EARLIER_TABLES), MOST_EARLIER_TABLES);
}

const struct history *history_finish(struct history *history, int64_t now)
{
	const uint32_t allowed = tables_allowed(history);

	for (uint32_t i = 0; i < history->service_count; i++) {
		struct tenures *tenures = &history->services[i];
		const uint32_t in_force = tenures->count - earlier_tenures(history, i).count;

		while (tenures->count - in_force > allowed)
			forget_one(tenures, in_force, now);
		for (uint32_t j = 0; j < tenures->count; j++)
			history->digest = XXH3_64bits_withSeed(&tenures->items[j].era->identity, sizeof(uint64_t),
							       history->digest + i);
	}
	return history;
}
