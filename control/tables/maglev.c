#include "control/tables/maglev.h"

#include "control/memory.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

static void fill(const struct recipe *recipe, uint16_t *slots)
{
	struct {
		uint32_t slot, skip, credit;
	} *walks = allocate(recipe->member_count, sizeof(*walks));
	uint32_t heaviest = 0;

	for (uint32_t i = 0; i < recipe->member_count; i++) {
		const struct member *member = &recipe->members[i];
		const uint64_t hash = XXH3_64bits_withSeed(member->name, strlen(member->name), recipe->seed);

		walks[i].slot = (uint32_t)hash % recipe->size;
		walks[i].skip = (hash >> 32) % (recipe->size - 1) + 1;
		if (member->weight > heaviest)
			heaviest = member->weight;
	}
	memset(slots, 0xff, recipe->size * sizeof(*slots));
	for (uint32_t left = recipe->size, i = 0; left; i = (i + 1) % recipe->member_count) {
		walks[i].credit += recipe->members[i].weight;
		if (walks[i].credit < heaviest)
			continue;
		walks[i].credit -= heaviest;
		while (slots[walks[i].slot] != UINT16_MAX)
			walks[i].slot = (walks[i].slot + walks[i].skip) % recipe->size;
		slots[walks[i].slot] = i;
		left--;
	}
	free(walks);
}

const struct scheduler maglev_scheduler = {.name = "maglev", .takes_slack = true, .fill = fill};
const struct scheduler maglev_classic_scheduler = {.name = "maglev-classic", .fill = fill};
