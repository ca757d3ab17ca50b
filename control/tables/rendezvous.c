/* Rendezvous hashing (Thaler and Ravishankar), weighted: a contest for every slot. It makes no needless move. */
#include "control/tables/contest.h"
#include "control/tables/hashes.h"

static void fill(const struct recipe *recipe, uint16_t *slots)
{
	struct contest contest = contest_open(recipe->members, recipe->member_count, recipe->seed);

	for (uint32_t slot = 0; slot < recipe->size; slot++)
		slots[slot] = contest_winner(&contest, number_hash(slot, recipe->seed));
	contest_close(&contest);
}

const struct scheduler rendezvous_scheduler = {.name = "rendezvous", .default_size = DEFAULT_TABLE_SIZE, .fill = fill};
