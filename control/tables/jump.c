/* Jump consistent hashing over the positions in the list. A backend that is out keeps its position, and its slots fall
 * through to the others by rendezvous, which moves no further slot and costs the same however many are out. */
#include "control/memory.h"
#include "control/tables/contest.h"
#include "control/tables/fitness.h"
#include "control/tables/hashes.h"

#include <stdlib.h>

static void fill(const struct recipe *recipe, uint16_t *slots)
{
	struct contest contest = contest_open(recipe->members, recipe->member_count, recipe->seed);
	const struct member *fittest = fittest_member(recipe);
	uint16_t *listed = allocate(recipe->member_count, sizeof(*listed));

	for (uint32_t i = 0; i < recipe->member_count; i++)
		listed[recipe->members[i].placement.position] = i;
	for (uint32_t slot = 0; slot < recipe->size; slot++) {
		const uint64_t hash = number_hash(slot, recipe->seed);
		const uint16_t owner = listed[jump_hash(hash, recipe->member_count)];

		slots[slot] =
			keeps_slot(&recipe->members[owner], fittest, hash) ? owner : contest_winner(&contest, hash);
	}
	free(listed);
	contest_close(&contest);
}

const struct scheduler jump_scheduler = {
	.name = "jump", .default_size = DEFAULT_TABLE_SIZE, .goes_by_position = true, .fill = fill};
