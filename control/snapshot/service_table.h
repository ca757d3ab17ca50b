/* From a service and its backends' standings to its table. */
#pragma once

#include "control/snapshot/locality.h"

#include <xxhash.h>

struct service_table {
	struct recipe recipe; /* with a member for each of the service's backends */
	bool empty;	      /* no backend takes new flows, so there is nothing to fill */
	uint16_t *slots;      /* NULL until filled */
	struct preference preference;
	const struct backend *backends;
};

/* The table in force, for clients that locality does not list. */
struct service_table service_table_in(const struct situation *situation, const struct service *service);

/* The same for flows that prefer this zone, which may be NULL. */
struct service_table service_table_for(const struct situation *situation, const struct service *service,
				       const char *zone);

/* The table once any migration is over, with no zone preferred. standings are those of all the configuration's
 * backends; with NULL, each has its configured weight whatever its state. */
struct service_table service_table_prepare(const struct config *config, const struct service *service,
					   const struct standing *standings);
void service_table_write(const struct service_table *table, uint16_t *slots);
void service_table_fill(struct service_table *table);
void service_table_free(struct service_table *table);

/* Equal only for tables that would be filled alike. */
XXH128_hash_t service_table_id(const struct service_table *table);
