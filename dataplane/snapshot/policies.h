/* The part of a snapshot that is for max_load, hot_split and locality. It lies apart from the services, whose size
 * every new flow pays for. */
#pragma once

#include "dataplane/snapshot/inspection.h"

struct policy {
	bool steers; /* whether a new flow may go elsewhere than the service's first table says */
	struct load_rules load;
	struct run backends;
	struct run zones[FAMILY_COUNT]; /* of edges and labels */
	const uint16_t **zone_slots;	/* for labels from 1 on */
};

struct policies {
	bool steer, watch_load; /* in any service */
	struct policy *of_service;
	struct due *dues; /* of each backend, in the transaction's order */
	filter_edge *edges;
	uint8_t *labels;
	const uint16_t **zone_slots;
};

struct snapshot;

/* For a snapshot that has room for them, and has its tables. */
bool policies_prepare(struct snapshot *snapshot, const struct contents *contents, struct failure *failure);
