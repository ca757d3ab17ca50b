/* What a change would move: the share of new flows that would go to another address, beside the least that any table
 * with the new shares could move. It fills the real tables, so it agrees with the data plane. Pure functions. */
#pragma once

#include "control/state/migration.h"
#include "dataplane/contract/report.h"

struct prospect {
	const struct situation *before;
	const struct situation *after; /* with the migrations as they begin; moves are counted to their end */
	const struct migrations *migrations;
	const struct report *report; /* of the backends before, with their flows counted; or NULL */
};

/* A key for each service. Given a name, only that one. */
json_t *answer_movement(const struct prospect *prospect, const char *only);

/* The short form of one service's, without its backends. origins are its backends', as in a lineage. NULL if nothing
 * moves. */
json_t *summarise_movement(const struct prospect *prospect, const struct service *before, const struct service *after,
			   const uint32_t *origins);
