/* A head start for a race of few walkers, which two-level runs once for each of up to 10,000 groups.
 *
 * Walking writes all over the table. With few walkers it is faster to go through the slots in order, and ask of each
 * when each walker comes to it. That needs to know where the walkers stop, so each is taken only to a little short of
 * where chance would have it stop, and the first round does the rest.
 *
 * The guess cannot change the table. If some walkers went past their true stop, the one of them whose stop is earliest
 * met no more rivals before it than it truly does, so it has filled its room. If none has, none went too far. */
#include "control/tables/race/race.h"

#include <sys/param.h>

/* With more walkers or fewer slots, walking is faster. */
enum { MOST_WALKERS = LANES, LEAST_SIZE = 16384 };

enum { TIME_SLICES = 128, BLOCK = 512, MARGIN_DIVISOR = 128, LEAST_MARGIN = 32 };

/* How many steps leave each walker a margin of room, if the permutations were independent. */
static void guess_steps(const struct race *race, uint32_t *steps)
{
	const uint32_t count = race->walker_count;
	double unseen[MOST_WALKERS], wanted[MOST_WALKERS], paces[MOST_WALKERS], free = 1; /* as parts of the table */

	for (uint32_t i = 0; i < count; i++) {
		const double room = race->rooms[race->walkers[i].member];

		unseen[i] = 1;
		wanted[i] = MAX(room - room / MARGIN_DIVISOR - LEAST_MARGIN, 0) / race->size;
		paces[i] = 0x1p32 / race->walkers[i].stride / race->size / TIME_SLICES;
	}
	for (unsigned slice = 0; slice < TIME_SLICES; slice++) {
		for (uint32_t turn = 0; turn < count; turn++) {
			/* To and fro, so that none gains by going first. */
			const uint32_t i = slice % 2 ? turn : count - 1 - turn;
			const double chance = free / unseen[i];
			const double walked = MIN(MIN(paces[i], wanted[i] / chance), unseen[i] - 0.5 / race->size);

			unseen[i] -= walked;
			wanted[i] -= walked * chance;
			free = unseen[i] * chance;
		}
	}
	for (uint32_t i = 0; i < count; i++)
		steps[i] = at_most(MAX(1 - unseen[i], 0) * race->size, race->walkers[i].steps);
}

/* The step at which a walker comes to each slot of a block. */
struct arrivals {
	uint32_t offsets[BLOCK];
	uint32_t first;
	uint32_t leap; /* from one block's first to the next one's */
};

static void prepare_arrivals(struct arrivals *arrivals, struct permutation permutation, uint32_t size)
{
	const uint32_t inverse = inverse_of(permutation.skip, size);
	uint32_t step = 0;

	for (size_t i = 0; i < BLOCK; i++, step = wrap_slot(step + inverse, size))
		arrivals->offsets[i] = step;
	arrivals->first = (uint64_t)(size - permutation.slot) * inverse % size;
	arrivals->leap = step;
}

static void visit_block(uint32_t *restrict ranks, size_t length, struct arrivals *arrivals, const struct walker *walker,
			uint32_t steps, uint32_t size)
{
	const uint32_t first = arrivals->first, stride = walker->stride, member = walker->member;

	for (size_t i = 0; i < length; i++) {
		const uint32_t unwrapped = arrivals->offsets[i] + first, step = at_most(unwrapped, unwrapped - size);

		ranks[i] = at_most(ranks[i], rank_of(step * stride, member) | -(step >= steps));
	}
	arrivals->first = wrap_slot(first + arrivals->leap, size);
}

static uint32_t count_held(const uint32_t *ranks, size_t length, uint32_t member)
{
	uint32_t held = 0;

	for (size_t i = 0; i < length; i++)
		held += (ranks[i] & MEMBER_MASK) == member;
	return held;
}

void FOR_ISA(give_head_start)(struct race *race)
{
	const uint32_t count = race->walker_count, size = race->size;
	uint32_t steps[MOST_WALKERS], held[MOST_WALKERS] = {0};
	struct arrivals arrivals[MOST_WALKERS];

	if (count > MOST_WALKERS || size < LEAST_SIZE)
		return;
	guess_steps(race, steps);
	for (uint32_t i = 0; i < count; i++)
		prepare_arrivals(&arrivals[i], race->walkers[i].permutation, size);
	for (uint32_t first = 0; first < size; first += BLOCK) {
		const uint32_t length = at_most(size - first, BLOCK);

		for (uint32_t i = 0; i < count; i++)
			visit_block(race->ranks + first, length, &arrivals[i], &race->walkers[i], steps[i], size);
		for (uint32_t i = 0; i < count; i++)
			held[i] += count_held(race->ranks + first, length, race->walkers[i].member);
	}
	for (uint32_t i = 0; i < count; i++) {
		if (held[i] >= race->rooms[race->walkers[i].member]) {
			free_all_slots(race);
			return;
		}
	}
	for (uint32_t i = 0; i < count; i++) {
		struct walker *walker = &race->walkers[i];

		race->rooms[walker->member] -= held[i];
		advance(walker, steps[i],
			(walker->permutation.slot + (uint64_t)steps[i] * walker->permutation.skip) % size);
	}
}
