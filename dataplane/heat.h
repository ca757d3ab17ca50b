/* Which slots are hot, from the workers' logs of new flows. For the main thread.
 *
 * Slots are counted in a small table whatever their number: one that is not in it takes the place of the least counted
 * of a few, so those that matter stay. All counts are halved now and then. */
#pragma once

#include "dataplane/path/load.h"

struct heat_cell {
	struct opening opening; /* with the client that a majority vote elects */
	uint32_t count;
	uint32_t votes;
};

struct heat {
	uint32_t by_owner[NUMBER_LIMIT];
	uint32_t of_pool[NUMBER_LIMIT]; /* by number: the sum of by_owner over its pool, as the last review found it */
	struct heat_cell cells[HEAT_SETS][HEAT_LANES];
};

void heat_count(struct heat *heat, struct opening opening);
void heat_halve(struct heat *heat, uint64_t times);

/* Tells the workers which slots are hot. */
void heat_judge(const struct heat *heat, const struct snapshot *snapshot, struct load_flags *flags);

/* Lists the hottest first. Returns how many. */
uint32_t heat_report(const struct heat *heat, const struct snapshot *snapshot, const struct load_flags *flags,
		     struct hot_slot listed[MAX_REPORTED_HOT_SLOTS]);
