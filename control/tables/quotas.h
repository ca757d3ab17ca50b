/* How many slots each member of a recipe is due. */
#pragma once

#include "control/tables/scheduler.h"

uint64_t total_weight(const struct recipe *recipe);

/* Each member's share of the slots, rounded by largest remainder so that they add up to the table's size. Of equal
 * remainders, the first by name is rounded up. The caller frees the result. */
uint32_t *quotas_of(const struct recipe *recipe);

/* Raises each quota to the member's share plus the recipe's slack, rounded down, where that is more. */
void add_slack(const struct recipe *recipe, uint32_t *quotas);
