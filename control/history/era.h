/* An era: one table that a service has had, as all that is needed to fill it again and to say who its backends were.
 * It is one block without pointers, so it is stored as it is. It never changes, and is shared among threads. */
#pragma once

#include "control/shared.h"
#include "control/snapshot/service_table.h"

struct era_member {
	struct address address;
	uint8_t in_zone;
	uint16_t configured_weight;
	uint32_t weight;
	uint32_t position;
	uint32_t range_count;
	uint32_t ranges, name, group; /* offsets in the era; 0 for no group */
};

struct era {
	struct shared shared;
	uint32_t bytes;
	uint64_t identity; /* equal only for eras that send each flow to the same address */
	uint64_t basis;
	XXH128_hash_t table_id;
	char scheduler[32];
	uint32_t size, slack, points;
	uint32_t divides, spill; /* as in struct preference */
	uint32_t member_count;
	struct era_member members[];
};

/* Tables can stand in for each other only if flows are hashed alike, which is so if this is equal. */
uint64_t era_basis(const struct config *config, const struct service *service);

uint64_t era_identity(const struct config *config, const struct service *service, const struct service_table *table);
const struct era *era_create(const struct config *config, const struct service *service,
			     const struct service_table *table);

/* A copy of stored bytes, which start with an era. NULL if that is longer, or unsound, or this release cannot fill it.
 */
const struct era *era_copy(const char *bytes, size_t size, uint64_t seed);

const struct era *era_hold(const struct era *era);
void era_release(const struct era *era);

void era_fill(const struct era *era, uint64_t seed, uint16_t *slots);

/* About what share of all flows the two send to different backends. */
double era_distance(const struct era *a, const struct era *b);

/* For each member, the index of the service's backend that has its address, or NO_HEIR. */
void era_find_heirs(const struct era *era, const struct service *service, uint16_t *heirs);
