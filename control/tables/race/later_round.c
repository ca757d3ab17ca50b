/* A later round, in which few steps come to a free slot: find those steps, sort them, and take them in order.
 *
 * Once free slots and walkers are few, it is faster to ask of each free slot when each walker will come to it. That is
 * (slot - next slot) / skip, modulo the size. */
#include "control/memory.h"
#include "control/tables/race/race.h"

#include <stdlib.h>

enum {
	SLOT_BITS = 20,
	DIGIT_BITS = (32 - MEMBER_BITS) / 2, /* half a tick */
	DIGITS = 1 << DIGIT_BITS,
	FEW_FINDS = 32,	     /* not worth a radix sort */
	INVERSE_SETUP = 256, /* what it costs to start on a walker, in slots asked */
};

_Static_assert(MAX_SLOTS <= 1 << SLOT_BITS, "a find has room for its slot");

/* The steps that come to a free slot. From the top, each has its rank, enough of the rest of its moment to order one
 * walker's steps within a tick, and its slot. */
struct finds {
	uint64_t *items;
	size_t count, capacity;
};

static uint64_t find_of(const struct walker *walker, uint32_t step, uint32_t slot)
{
	const uint32_t moment = walker->moment + step * walker->stride;
	const uint32_t within_tick = moment << (32 - MEMBER_BITS) >> SLOT_BITS << SLOT_BITS;

	return (uint64_t)rank_of(moment, walker->member) << 32 | within_tick | slot;
}

static uint64_t *room_for_finds(struct finds *finds, size_t more)
{
	if (finds->count + more > finds->capacity) {
		finds->capacity = 2 * (finds->count + more);
		finds->items = reallocate(finds->items, finds->capacity, sizeof(*finds->items));
	}
	return finds->items + finds->count;
}

static void find_by_walking(const struct race *race, struct walker *walker, struct finds *finds)
{
	while (walker->steps) {
		const uint32_t steps = at_most(walker->steps, MAX_BURST);
		uint32_t hits[MAX_BURST + LANES];
		struct burst burst;

		look_ahead(race, walker, steps, &burst);

		const size_t count = list_free(race, burst.held, steps, hits);
		uint64_t *restrict found = room_for_finds(finds, count);

		for (size_t i = 0; i < count; i++)
			found[i] = find_of(walker, hits[i], burst.slots[hits[i]]);
		finds->count += count;
		advance(walker, steps, burst.slots[steps]);
	}
}

/* The skip's inverse modulo the size, as a fraction of the size in 64 bits, rounded up. A distance times this is, in
 * the 64 bits that remain, the fraction of the permutation that it takes to go that far. */
static uint64_t reciprocal_of(uint32_t skip, uint32_t size)
{
	return ((unsigned __int128)inverse_of(skip, size) << 64) / size + 1;
}

/* Lists the entries of free_slots that a walker may come to in this round. In 32 bits the fraction falls short by up to
 * the size, so the list has some extra, and misses none. */
static size_t list_within_reach(const struct race *race, const struct walker *walker, uint32_t *list)
{
	const uint32_t size = race->size, *free_slots = race->free_slots, free_count = race->free_count;
	const uint32_t error = size + 1;
	const uint64_t reach = ((uint64_t)walker->steps << 32) / size + error;
	const bool reaches_all = reach > UINT32_MAX;
	const uint64_t reciprocal = reaches_all ? 0 : walker->reciprocal;
	const uint32_t factor = reciprocal >> 32, base = ((size - walker->permutation.slot) * reciprocal >> 32) + error;
	const lanes bar = all_lanes(reaches_all ? UINT32_MAX : reach);
	size_t count = 0;

	for (size_t first = 0; first < free_count; first += LANES)
		count += list_lanes_below(load_lanes(free_slots + first) * factor + base, bar, first, list + count);
	return trim_list(list, count, free_count);
}

static void find_by_inverse(const struct race *race, struct walker *walker, uint32_t *scratch, struct finds *finds)
{
	const uint32_t size = race->size;
	const struct permutation from = walker->permutation;

	if (!walker->reciprocal)
		walker->reciprocal = reciprocal_of(from.skip, size);

	const size_t count = list_within_reach(race, walker, scratch);
	uint64_t *restrict found = room_for_finds(finds, count);
	size_t kept = 0;

	for (size_t i = 0; i < count; i++) {
		const uint32_t slot = race->free_slots[scratch[i]];
		const uint64_t fraction = (size + slot - from.slot) * walker->reciprocal;
		const uint32_t step = (unsigned __int128)fraction * size >> 64;

		found[kept] = find_of(walker, step, slot);
		kept += step < walker->steps;
	}
	finds->count += kept;
	advance(walker, walker->steps, (from.slot + (uint64_t)walker->steps * from.skip) % size);
}

static void sort_by_digit(const uint64_t *from, uint64_t *to, size_t count, unsigned shift)
{
	uint32_t starts[DIGITS + 1] = {0};

	for (size_t i = 0; i < count; i++)
		starts[(from[i] >> shift) % DIGITS + 1]++;
	for (unsigned digit = 1; digit < DIGITS; digit++)
		starts[digit] += starts[digit - 1];
	for (size_t i = 0; i < count; i++)
		to[starts[(from[i] >> shift) % DIGITS]++] = from[i];
}

/* Finds come in order of member, so a stable sort by tick leaves the insertion sort next to nothing to do. qsort()
 * would take as long as all the rest of the fill. */
static void sort_finds(struct finds *finds)
{
	const size_t count = finds->count;

	if (count > FEW_FINDS) {
		uint64_t *spare = room_for_finds(finds, count);

		sort_by_digit(finds->items, spare, count, 64 - 2 * DIGIT_BITS);
		sort_by_digit(spare, finds->items, count, 64 - DIGIT_BITS);
	}
	for (uint64_t *items = finds->items, i = 1; i < count; i++) {
		const uint64_t find = items[i];
		size_t place = i;

		for (; place && items[place - 1] > find; place--)
			items[place] = items[place - 1];
		items[place] = find;
	}
}

/* Whether a find is still there to take is a toss-up, so this does not branch on it. */
static void take_finds(struct race *race, const struct finds *finds)
{
	uint32_t *ranks = race->ranks, *rooms = race->rooms, *free_slots = race->free_slots;
	const uint32_t free_rank = race->free_rank, free_count = race->free_count;
	uint32_t kept = 0;

	for (size_t i = 0; i < finds->count; i++) {
		const uint32_t slot = finds->items[i] % (1 << SLOT_BITS), rank = finds->items[i] >> 32;
		const uint32_t takes = (ranks[slot] >= free_rank) & (rooms[rank & MEMBER_MASK] > 0);

		ranks[slot] -= takes * (ranks[slot] - rank);
		rooms[rank & MEMBER_MASK] -= takes;
	}
	for (uint32_t i = 0; i < free_count; i++) {
		const uint32_t slot = free_slots[i];

		free_slots[kept] = slot;
		kept += ranks[slot] >= free_rank;
	}
	race->free_count = kept;
}

void FOR_ISA(run_later_round)(struct race *race)
{
	/* Walking takes as many steps as there are slots, and a vector of questions costs about two steps. */
	const uint64_t questions = (uint64_t)(race->free_count + INVERSE_SETUP) * race->walker_count;
	const bool by_inverse = 2 * questions / LANES < race->size;
	uint32_t *scratch = reallocate(NULL, race->free_count + 2 * LANES, sizeof(*scratch));
	struct finds finds = {0};

	/* A lap comes to each free slot about once, and the sort needs as much again. */
	room_for_finds(&finds, race->free_count + race->free_count / 2);
	for (uint32_t i = 0; i < race->walker_count; i++)
		if (by_inverse)
			find_by_inverse(race, &race->walkers[i], scratch, &finds);
		else
			find_by_walking(race, &race->walkers[i], &finds);
	sort_finds(&finds);
	take_finds(race, &finds);
	free(finds.items);
	free(scratch);
}
