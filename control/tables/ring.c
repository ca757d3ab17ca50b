/* The ring of Karger et al., with virtual nodes. Slots lie evenly around it, and each belongs to the first point at or
 * after its start. Only the first point within each slot can be that one, so nothing is sorted. */
#include "control/memory.h"
#include "control/tables/hashes.h"
#include "control/tables/scheduler.h"

#include <stdlib.h>
#include <sys/param.h>

enum { NO_POINT = UINT16_MAX };

uint64_t ring_points(uint32_t points, uint32_t weight)
{
	return weight ? MAX(1, ((uint64_t)points * weight + USUAL_WEIGHT / 2) / USUAL_WEIGHT) : 0;
}

static void place_points(const struct recipe *recipe, uint16_t *slots)
{
	uint64_t *firsts = allocate(recipe->size, sizeof(*firsts)), total = 0;

	for (uint32_t i = 0; i < recipe->member_count; i++)
		total += ring_points(recipe->points, recipe->members[i].weight);
	for (uint32_t i = 0; i < recipe->member_count; i++) {
		const uint64_t seed = name_hash(recipe->members[i].name, recipe->seed);
		uint64_t count = ring_points(recipe->points, recipe->members[i].weight);

		/* A configuration is within the limit, but an operator or an agent can raise weights past it. */
		if (count && total > MAX_RING_POINTS)
			count = MAX(1, (unsigned __int128)count * MAX_RING_POINTS / total);
		for (uint32_t number = 0; number < count; number++) {
			const uint64_t point = number_hash(number, seed);
			const uint32_t slot = (unsigned __int128)point * recipe->size >> 64;

			if (slots[slot] == NO_POINT || point < firsts[slot]) {
				firsts[slot] = point;
				slots[slot] = i;
			}
		}
	}
	free(firsts);
}

static void fill(const struct recipe *recipe, uint16_t *slots)
{
	uint16_t next = NO_POINT;

	memset(slots, 0xff, recipe->size * sizeof(*slots));
	place_points(recipe, slots);
	for (uint32_t slot = 0; next == NO_POINT; slot++)
		next = slots[slot];
	for (uint32_t slot = recipe->size; slot--;)
		next = slots[slot] = slots[slot] == NO_POINT ? next : slots[slot];
}

const struct scheduler ring_scheduler = {
	.name = "ring", .default_size = DEFAULT_TABLE_SIZE, .takes_points = true, .fill = fill};
