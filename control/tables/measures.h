/* What can be said of a filled table. */
#pragma once

#include "control/tables/scheduler.h"

/* Sets counts[i] to the number of slots that member i has. */
void table_count_slots(const struct recipe *recipe, const uint16_t *slots, uint32_t *counts);

/* Equal for two tables if each slot has a backend of the same name. A stored format: fleets compare it. */
uint64_t table_fingerprint(const struct recipe *recipe, const uint16_t *slots);

/* How many slots went from one member to another, neither being the one whose weight changed. Both tables must number
 * the members alike: list one that comes or goes in both recipes, with weight 0 where it is absent. */
uint32_t table_needless_moves(const uint16_t *before, const uint16_t *after, uint32_t size, uint16_t changed);
