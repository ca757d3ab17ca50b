/* The first round, in which most slots are taken, without sorting its steps.
 *
 * Walkers go in bursts, ahead of their time. One that comes to a slot held by a later step ousts the holder, who gets
 * its room back and walks on if it had stopped. This is Gale and Shapley's deferred acceptance, and as slots and
 * members both prefer the earlier step, it has one outcome whatever the order of the bursts: that of taking steps by
 * rank. */
#include "control/memory.h"
#include "control/tables/race/race.h"

/* Shorter turns keep the walkers abreast, so that fewer are ousted; longer ones cost less to start. */
enum { TURNS_IN_ROUND = 8, MIN_TURN = 16 };

static void take_burst(struct race *race, struct walker *walker, uint32_t steps)
{
	const uint32_t member = walker->member, stride = walker->stride;
	uint32_t *rooms = race->rooms, *ranks = race->ranks;
	uint32_t own_ranks[MAX_BURST], wins[MAX_BURST + LANES];
	lanes moments = walker->moment + lane_numbers() * stride;
	struct burst burst;
	size_t won = 0;

	look_ahead(race, walker, steps, &burst);
	for (size_t step = 0; step < steps; step += LANES, moments += LANES * stride) {
		const lanes own = (moments & ~MEMBER_MASK) | member;

		store_lanes(own_ranks + step, own);
		won += list_lanes_below(own, load_lanes(burst.held + step), step, wins + won);
	}
	won = trim_list(wins, won, steps);
	if (won >= rooms[member]) {
		won = rooms[member];
		steps = wins[won - 1] + 1;
	}
#pragma GCC unroll 4
	for (size_t i = 0; i < won; i++) {
		/* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): it does not follow vector stores. */
		const size_t step = wins[i];

		rooms[burst.held[step] & MEMBER_MASK]++;
		ranks[burst.slots[step]] = own_ranks[step];
	}
	rooms[member] -= won;
	advance(walker, steps, burst.slots[steps]);
}

static void take_turn(struct race *race, struct walker *walker)
{
	const uint32_t even_part = UINT32_MAX / TURNS_IN_ROUND / walker->stride;
	const uint32_t steps_after = walker->steps - at_most((even_part / MIN_TURN + 1) * MIN_TURN, walker->steps);

	while (walker->steps > steps_after && race->rooms[walker->member])
		take_burst(race, walker, at_most(walker->steps - steps_after, MAX_BURST));
}

static void list_free_slots(struct race *race)
{
	uint64_t room = 0;

	/* There is room for every slot, so this is a bound, and one far below the table's size. */
	for (uint32_t i = 0; i < race->walker_count; i++)
		room += race->rooms[race->walkers[i].member];
	race->free_slots = allocate((room < race->size ? room : race->size) + 2 * (size_t)LANES, sizeof(uint32_t));
	race->free_count = list_free(race, race->ranks, race->size, race->free_slots);
}

void FOR_ISA(run_first_round)(struct race *race)
{
	struct walker *const end = race->walkers + race->walker_count;

	FOR_ISA(give_head_start)(race);
	for (bool moved = true; moved;) {
		moved = false;
		for (struct walker *walker = race->walkers; walker < end; walker++)
			if (race->rooms[walker->member] && walker->steps) {
				take_turn(race, walker);
				moved = true;
			}
	}
	list_free_slots(race);
}
