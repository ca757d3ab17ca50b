/* What can be said of a filled table. */
#pragma once

#include "control/tables/scheduler.h"

/* Sets counts[i] to the number of slots that member i has. */
void table_count_slots(const struct recipe *recipe, const uint16_t *slots, uint32_t *counts);

/* Equal for two tables if each slot has a backend of the same name. A stored format: fleets compare it. */
uint64_t table_fingerprint(const struct recipe *recipe, const uint16_t *slots);
