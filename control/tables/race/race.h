/* The paced fill is a race. Every member walks along its permutation at a speed in proportion to its weight, takes the
 * free slots that it steps on, and stops when it has no more room. A step takes as long whether or not it finds a free
 * slot, so a change to one member leaves the others' timing, and most of their slots, as they were.
 *
 * The race is run in rounds, and each round's pace is set for those still in it, so that light members do not crawl
 * once the heavy ones have stopped. docs/tables.md has the exact definition, which is a stored format. It reads as one
 * step after another in order of time; first_round.c and later_round.c reach the same table by faster ways.
 *
 * The files that include this one are compiled once for each instruction set. */
#pragma once

#include "control/tables/permutation.h"
#include "control/tables/race/lanes.h"
#include "dataplane/contract/limits.h"

/* Appends the name of the instruction set, which the build gives as ISA. */
#define FOR_ISA(name) JOIN_EXPANDED(name, ISA)
#define JOIN_EXPANDED(name, isa) JOIN(name, isa)
#define JOIN(name, isa) name##_##isa

/* Steps are taken in order of rank: by tick, which is the top bits of their moment, and then by member. */
enum { MEMBER_BITS = 14, MEMBER_MASK = (1 << MEMBER_BITS) - 1 };

_Static_assert(MAX_SERVICE_BACKENDS + LANES <= MEMBER_MASK, "a rank has room for the members and the stand-ins");

/* A member that is still in the race. */
struct walker {
	struct permutation permutation;
	uint32_t member;
	uint32_t steps;	     /* left in this round */
	uint32_t moment;     /* of the next step; a round lasts 2^32 */
	uint32_t stride;     /* from one step's moment to the next */
	uint64_t reciprocal; /* of the skip: see later_round.c; 0 until it is needed */
};

struct race {
	uint32_t size;
	/* For each slot, the rank of the step that took it. A free slot has free_rank or more: it is held, from the
	 * last tick, by one of LANES stand-ins that are numbered after the members. */
	uint32_t *ranks;
	uint32_t free_rank;
	uint32_t *rooms; /* how many more slots each member, or stand-in, may take */
	struct walker *walkers;
	uint32_t walker_count;
	uint32_t *free_slots; /* after the first round */
	uint32_t free_count;
};

enum { MAX_BURST = 512 };

/* What lies ahead of one walker, step by step. */
struct burst {
	uint32_t slots[MAX_BURST + LANES];
	uint32_t held[MAX_BURST + LANES]; /* the slots' ranks */
} __attribute__((aligned(sizeof(lanes))));

static inline uint32_t rank_of(uint32_t moment, uint32_t member)
{
	return (moment & ~MEMBER_MASK) | member;
}

static inline uint32_t at_most(uint32_t count, uint32_t limit)
{
	return count < limit ? count : limit;
}

/* Describes the next `steps` steps, and the slot that follows them. */
static inline void look_ahead(const struct race *race, const struct walker *walker, uint32_t steps,
			      struct burst *restrict burst)
{
	const uint32_t size = race->size, leap = LANES * walker->permutation.skip % size, *ranks = race->ranks;
	lanes offsets = lane_numbers() * walker->permutation.skip;
	uint32_t first = walker->permutation.slot;

	for (uint32_t multiple = LANES / 2; multiple; multiple /= 2)
		offsets = wrap_lanes(offsets, multiple * size);
	for (size_t step = 0; step <= steps; step += LANES, first = wrap_slot(first + leap, size))
		store_lanes(burst->slots + step, wrap_lanes(offsets + first, size));
	/* Plain loads are as fast as a gather instruction at its best, and on some CPUs many times faster. */
	for (size_t step = 0; step < steps; step += LANES)
#pragma GCC unroll 16
		for (size_t lane = 0; lane < LANES; lane++)
			burst->held[step + lane] = ranks[burst->slots[step + lane]];
}

static inline void free_all_slots(const struct race *race)
{
	/* With a single stand-in, each slot taken would wait for the last one's update of the same counter. */
	const lanes stand_ins = race->free_rank + lane_numbers();

	for (uint32_t *rank = race->ranks, *end = rank + race->size; rank < end; rank += LANES)
		store_lanes(rank, stand_ins);
}

static inline void advance(struct walker *walker, uint32_t steps, uint32_t next_slot)
{
	walker->permutation.slot = next_slot;
	walker->moment += steps * walker->stride;
	walker->steps -= steps;
}

/* Lists which of these ranks are those of free slots. Returns how many. */
static inline size_t list_free(const struct race *race, const uint32_t *ranks, uint32_t count, uint32_t *list)
{
	const lanes last_taken = all_lanes(race->free_rank - 1);
	size_t listed = 0;

	for (size_t first = 0; first < count; first += LANES)
		listed += list_lanes_below(last_taken, load_lanes(ranks + first), first, list + listed);
	return trim_list(list, listed, count);
}

void FOR_ISA(give_head_start)(struct race *race);
void FOR_ISA(run_first_round)(struct race *race);
void FOR_ISA(run_later_round)(struct race *race);
