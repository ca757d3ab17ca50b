/* What passes between the workers and the main thread for max_load and hot_split. Each side writes only its own. */
#pragma once

#include "dataplane/snapshot/snapshot.h"

enum { OPENING_LOG_SIZE = 4096, HEAT_SET_BITS = 12, HEAT_SETS = 1 << HEAT_SET_BITS, HEAT_LANES = 4 };

struct opening {
	uint32_t slot;
	uint16_t owner; /* of the slot, by number */
	struct address client;
};

/* A worker's word on the flows that it has begun to track, in the services that ask for it. */
struct openings {
	_Alignas(64) uint64_t count;
	uint32_t by_number[NUMBER_LIMIT];
	uint64_t diverted[NUMBER_LIMIT]; /* by the number of the slot's owner, which did not get them */
	/* The latest, for hot_split. When more come than the main thread reads, those that it does are a fair sample.
	 */
	uint64_t logged;
	struct opening log[OPENING_LOG_SIZE];
};

/* The main thread's word to the workers. */
struct load_flags {
	bool overloaded[NUMBER_LIMIT];
	uint64_t hot_keys[HEAT_SETS][HEAT_LANES]; /* 0 where there is none */
};

/* The owner stands for the service, as numbers outlive snapshots. */
static inline uint64_t heat_key(uint16_t owner, uint32_t slot)
{
	return (uint64_t)owner << 32 | slot;
}

static inline uint32_t heat_set(uint64_t key)
{
	return key * 0x9e3779b97f4a7c15 >> (64 - HEAT_SET_BITS);
}

struct diversion {
	uint32_t slot;
	uint8_t choice; /* CHOICE_NEW, CHOICE_SPLIT or CHOICE_OVERLOADED */
};

/* Where a new flow goes that falls in this one of these slots. hash is that of its 5-tuple. */
struct diversion divert_flow(const struct load_flags *flags, const struct snapshot *snapshot, uint16_t service,
			     const uint16_t *slots, uint32_t slot, uint64_t hash);
