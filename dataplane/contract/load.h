/* max_load, hot_split and locality, as both processes see them. docs/load.md gives their rules. */
#pragma once

#include "dataplane/contract/address.h"

enum {
	HUNDRED_PERCENT = 10000, /* percentages are in hundredths */
	WHOLE_SHARE = 1 << 30,
	MAX_WAYS = 32,
	MAX_SERVICE_ZONES = 64, /* that its clients name */
	MAX_CLIENT_ZONES = 10000,
	MAX_REPORTED_HOT_SLOTS = 1024,
};

/* All off when zeroed. */
struct load_rules {
	uint32_t max_load;
	uint32_t hot_above;
	uint32_t hot_ways;
};

static inline bool load_is_watched(const struct load_rules *rules)
{
	return rules->max_load || rules->hot_above;
}

/* A backend's load is judged against those of its pool. With locality each preferred zone is a pool, as it is meant to
 * be busier than the others; all other backends of a service are pool 0. */
struct due {
	uint32_t share; /* of the pool's effective weight, out of WHOLE_SHARE */
	uint8_t pool;
};

enum { POOL_LIMIT = MAX_SERVICE_ZONES + 2 };

struct backend_load {
	uint32_t flows; /* live, and not closing */
	uint32_t bound; /* 0 without max_load, or without weight */
	uint8_t overloaded;
	uint64_t diverted; /* new flows that fell in its slots and went to another */
};

struct hot_slot {
	uint32_t slot;
	uint32_t share;	       /* of its pool's recent new flows, out of HUNDRED_PERCENT */
	uint16_t backend;      /* its owner's place in the last transaction */
	struct address client; /* the one that opens most of them, if there is such a one */
};
