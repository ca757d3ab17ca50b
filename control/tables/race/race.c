#include "control/tables/race/race.h"

#include "control/memory.h"
#include "control/tables/maglev.h"
#include "control/tables/quotas.h"

#include <stdlib.h>

/* The length of a round: all walkers together take this many times as many steps as there are slots. The first leaves
 * about 2% of the slots free. */
enum { FIRST_ROUND_LAPS = 4, LATER_ROUND_LAPS = 1 };

static struct race line_up(const struct recipe *recipe)
{
	const uint32_t count = recipe->member_count;
	struct race race = {
		.size = recipe->size,
		.ranks = reallocate(NULL, recipe->size + LANES, sizeof(*race.ranks)),
		.free_rank = rank_of(UINT32_MAX, count),
		.rooms = reallocate(quotas_of(recipe), count + LANES, sizeof(*race.rooms)),
		.walkers = reallocate(NULL, count, sizeof(*race.walkers)),
		.free_count = recipe->size,
	};

	add_slack(recipe, race.rooms);
	store_lanes(race.rooms + count, all_lanes(0));
	free_all_slots(&race);
	for (uint32_t i = 0; i < count; i++)
		if (race.rooms[i])
			race.walkers[race.walker_count++] = (struct walker){
				.permutation = permutation_of(recipe, recipe->members[i].name),
				.member = i,
			};
	return race;
}

static void set_pace(struct race *race, const struct member *members, uint32_t laps)
{
	unsigned __int128 total = 0;

	for (uint32_t i = 0; i < race->walker_count; i++)
		total += members[race->walkers[i].member].weight;
	for (uint32_t i = 0; i < race->walker_count; i++) {
		struct walker *walker = &race->walkers[i];
		const unsigned __int128 stride =
			(total << 32) / ((uint64_t)laps * race->size * members[walker->member].weight);

		walker->moment = 0;
		walker->stride = stride < UINT32_MAX ? stride : UINT32_MAX;
		/* A walker that has been to every slot and still has room has left none free. */
		walker->steps = stride > UINT32_MAX ? 1 : at_most(UINT32_MAX / walker->stride + 1, race->size);
	}
}

static void retire_full_walkers(struct race *race)
{
	uint32_t kept = 0;

	for (uint32_t i = 0; i < race->walker_count; i++) {
		const struct walker walker = race->walkers[i];

		race->walkers[kept] = walker;
		kept += race->rooms[walker.member] > 0;
	}
	race->walker_count = kept;
}

/* A walker that is alone would come to every slot that is still free, so it need not walk. */
static void write_table(const struct race *race, uint16_t *restrict slots)
{
	const uint32_t *ranks = race->ranks, size = race->size, free_rank = race->free_rank;
	const uint32_t last = race->walker_count ? race->walkers[0].member : 0;

	for (size_t slot = 0; slot < size; slot++)
		slots[slot] = ranks[slot] < free_rank ? ranks[slot] & MEMBER_MASK : last;
}

void FOR_ISA(run_race)(const struct recipe *recipe, uint16_t *slots)
{
	struct race race = line_up(recipe);

	for (bool first = true; race.free_count && race.walker_count > 1; first = false) {
		set_pace(&race, recipe->members, first ? FIRST_ROUND_LAPS : LATER_ROUND_LAPS);
		if (first)
			FOR_ISA(run_first_round)(&race);
		else
			FOR_ISA(run_later_round)(&race);
		retire_full_walkers(&race);
	}
	write_table(&race, slots);
	free(race.free_slots);
	free(race.walkers);
	free(race.rooms);
	free(race.ranks);
}
