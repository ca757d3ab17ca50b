/* What a snapshot knows for second chance: each service's earlier tables. */
#pragma once

#include "dataplane/inspection.h"

struct snapshot;

struct earlier_table {
	const uint16_t *slots;
	const uint16_t *numbers; /* by the index in a slot; NO_NUMBER for a backend that keeps no connections now */
	uint32_t size;
};

struct chance {
	const struct earlier_table *tables; /* the newest first */
	uint32_t table_count;
	bool always_lists; /* even a packet without hops gets a list */
};

struct chances {
	struct chance *services;
	struct earlier_table *tables;
	uint16_t *numbers;
	bool always_lists; /* for any service */
};

/* The snapshot must have its tables, and the backends their numbers. */
bool chances_prepare(struct snapshot *snapshot, const struct contents *contents, struct failure *failure);
