/* Slots with named owners. Those that no range names are assigned by rendezvous: the one way in which every change
 * moves the fewest possible, and yet the table does not depend on the changes that came before. */
#include "control/memory.h"
#include "control/tables/contest.h"
#include "control/tables/fitness.h"
#include "control/tables/hashes.h"

#include <stdlib.h>

enum { NO_OWNER = UINT16_MAX, SLOT_COUNT = 16384 };

static void mark_ranges(const struct recipe *recipe, uint16_t *slots)
{
	memset(slots, 0xff, recipe->size * sizeof(*slots));
	for (uint32_t i = 0; i < recipe->member_count; i++) {
		const struct placement *placement = &recipe->members[i].placement;

		for (uint32_t j = 0; j < placement->range_count; j++)
			for (uint32_t slot = placement->ranges[j].first; slot <= placement->ranges[j].last; slot++)
				slots[slot] = i;
	}
}

static struct contest among_those_without_ranges(const struct recipe *recipe)
{
	struct member *members = allocate(recipe->member_count, sizeof(*members));

	for (uint32_t i = 0; i < recipe->member_count; i++)
		if (!recipe->members[i].placement.range_count)
			members[i] = recipe->members[i];

	const struct contest contest = contest_open(members, recipe->member_count, recipe->seed);

	free(members);
	return contest;
}

static void fill(const struct recipe *recipe, uint16_t *slots)
{
	struct contest all = contest_open(recipe->members, recipe->member_count, recipe->seed);
	struct contest rest = among_those_without_ranges(recipe);
	const struct member *fittest = fittest_member(recipe);

	mark_ranges(recipe, slots);
	for (uint32_t slot = 0; slot < recipe->size; slot++) {
		const uint64_t hash = number_hash(slot, recipe->seed);

		if (slots[slot] == NO_OWNER)
			slots[slot] = contest_winner(rest.count ? &rest : &all, hash);
		else if (!keeps_slot(&recipe->members[slots[slot]], fittest, hash))
			slots[slot] = contest_winner(&all, hash);
	}
	for (uint32_t i = 0; i < recipe->backlog.count; i++) {
		const struct stay stay = recipe->backlog.stays[i];

		if (keeps_slot(&recipe->members[stay.member], fittest, number_hash(stay.slot, recipe->seed)))
			slots[stay.slot] = stay.member;
	}
	contest_close(&rest);
	contest_close(&all);
}

const struct scheduler slots_scheduler = {
	.name = "slots", .default_size = SLOT_COUNT, .takes_ranges = true, .fill = fill};
