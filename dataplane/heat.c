#include "dataplane/heat.h"

#include <stdlib.h>

/* Fewer flows than this say nothing: one browser opens a handful at once. */
enum { LEAST_HOT_COUNT = 32 };

static uint64_t key_of(const struct opening *opening)
{
	return heat_key(opening->owner, opening->slot);
}

static struct heat_cell *cell_for(struct heat *heat, struct opening opening)
{
	struct heat_cell *set = heat->cells[heat_set(key_of(&opening))], *least = set;

	for (struct heat_cell *cell = set; cell < set + HEAT_LANES; cell++) {
		if (key_of(&cell->opening) == key_of(&opening))
			return cell;
		least = cell->count < least->count ? cell : least;
	}
	*least = (struct heat_cell){opening};
	return least;
}

void heat_count(struct heat *heat, struct opening opening)
{
	struct heat_cell *cell = cell_for(heat, opening);

	heat->by_owner[opening.owner]++;
	cell->count++;
	if (!cell->votes)
		cell->opening.client = opening.client;
	cell->votes += memcmp(&cell->opening.client, &opening.client, sizeof(opening.client)) ? -1 : 1;
}

void heat_halve(struct heat *heat, uint64_t times)
{
	const unsigned bits = times < 31 ? times : 31;

	for (unsigned number = 0; number < NUMBER_LIMIT; number++)
		heat->by_owner[number] >>= bits;
	for (unsigned set = 0; set < HEAT_SETS; set++) {
		for (struct heat_cell *cell = heat->cells[set]; cell < heat->cells[set] + HEAT_LANES; cell++) {
			cell->count >>= bits;
			cell->votes >>= bits;
		}
	}
}

/* With a part s of the new flows in the slot and the rest falling fairly, a backend that is due f gets s + f(1 - s).
 * A slot cools at half of what made it hot, so that one near the line does not flicker. */
static bool is_hot(const struct heat *heat, const struct snapshot *snapshot, const struct heat_cell *cell, bool was_hot)
{
	const uint16_t owner = cell->opening.owner;
	const uint64_t count = (uint64_t)cell->count << was_hot;

	if (count < LEAST_HOT_COUNT || snapshot->keepers[owner] == SERVICE_NOT_OURS)
		return false;

	const uint32_t above =
		snapshot->policies.of_service[snapshot->keepers[owner] & ~KEEPER_OF_CONNECTIONS].load.hot_above;
	const uint64_t share = snapshot->policies.dues[snapshot->places[owner]].share;

	return above && share &&
	       (unsigned __int128)count * (WHOLE_SHARE - share) * HUNDRED_PERCENT >
		       (unsigned __int128)heat->of_pool[owner] * share * (above - HUNDRED_PERCENT);
}

void heat_judge(const struct heat *heat, const struct snapshot *snapshot, struct load_flags *flags)
{
	for (unsigned set = 0; set < HEAT_SETS; set++) {
		for (unsigned lane = 0; lane < HEAT_LANES; lane++) {
			const struct heat_cell *cell = &heat->cells[set][lane];
			uint64_t *shown = &flags->hot_keys[set][lane];
			const uint64_t key = key_of(&cell->opening);
			const uint64_t next = is_hot(heat, snapshot, cell, *shown == key) ? key : 0;

			/* Even an equal value would take the line from the workers' caches. */
			if (*shown != next)
				__atomic_store_n(shown, next, __ATOMIC_RELAXED);
		}
	}
}

static int hottest_first(const void *left, const void *right)
{
	const struct hot_slot *a = left, *b = right;

	return a->share != b->share ? (int)b->share - (int)a->share : (int)a->slot - (int)b->slot;
}

uint32_t heat_report(const struct heat *heat, const struct snapshot *snapshot, const struct load_flags *flags,
		     struct hot_slot listed[MAX_REPORTED_HOT_SLOTS])
{
	static struct hot_slot all[HEAT_SETS * HEAT_LANES];
	uint32_t count = 0;

	for (unsigned set = 0; set < HEAT_SETS; set++) {
		for (unsigned lane = 0; lane < HEAT_LANES; lane++) {
			const struct heat_cell *cell = &heat->cells[set][lane];
			const struct opening *opening = &cell->opening;

			if (flags->hot_keys[set][lane])
				all[count++] = (struct hot_slot){opening->slot,
								 (uint64_t)cell->count * HUNDRED_PERCENT /
									 heat->of_pool[opening->owner],
								 snapshot->places[opening->owner], opening->client};
		}
	}
	qsort(all, count, sizeof(*all), hottest_first);
	count = count < MAX_REPORTED_HOT_SLOTS ? count : MAX_REPORTED_HOT_SLOTS;
	memcpy(listed, all, count * sizeof(*all));
	return count;
}
