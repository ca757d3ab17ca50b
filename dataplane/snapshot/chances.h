/* What a snapshot knows for second chance: each service's earlier tables. */
#pragma once

#include "dataplane/snapshot/inspection.h"

struct snapshot;

struct earlier_table {
	const uint16_t *slots;
	const uint16_t *numbers; /* by the index in a slot; NO_NUMBER for a backend that keeps no connections now */
	uint32_t size;
	uint8_t label; /* of the clients that it is for */
};

struct chance {
	const struct earlier_table *tables; /* by their labels, and then the newest first */
	uint32_t table_count;
	bool has_hops;	   /* for some slots */
	bool always_lists; /* even a packet without hops gets a list */
};

struct chances {
	struct chance *services;
	struct earlier_table *tables;
	uint16_t *numbers;
	bool always_lists; /* for any service */
};

/* The first whose label is this or higher. */
static inline const struct earlier_table *chance_first_table(const struct chance *chance, uint8_t label)
{
	uint32_t first = 0;

	for (uint32_t end = label ? chance->table_count : 0; first < end;) {
		const uint32_t middle = (first + end) / 2;

		if (chance->tables[middle].label < label)
			first = middle + 1;
		else
			end = middle;
	}
	return chance->tables + first;
}

/* The snapshot must have its tables, and the backends their numbers. */
bool chances_prepare(struct snapshot *snapshot, const struct contents *contents, struct failure *failure);
