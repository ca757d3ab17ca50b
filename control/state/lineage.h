/* Which services and backends of one configuration are which of the next, so that what is known of them carries over.
 *
 * A service is the same by its name, or else, if its name is new and the other's has gone, by a listen or a backend in
 * common. Within it a backend is the same by its address, or else by its name. Any thread may call anything here. */
#pragma once

#include "control/config/config.h"

#define NO_ORIGIN UINT32_MAX

/* For each of the later configuration's, its place among all of the earlier one's, or NO_ORIGIN. */
struct lineage {
	uint32_t *services;
	uint32_t *backends;
	uint32_t *service_heirs; /* the other way round */
	bool *distant_heirs;	 /* whether that has neither its name nor a listen of its */
};

/* before may be NULL. */
struct lineage lineage_trace(const struct config *before, const struct config *after);
void lineage_free(struct lineage *lineage);
