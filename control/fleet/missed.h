/* The revisions that a balancer has yet to run: usually just the newest, but all recent ones for one that joins. */
#pragma once

#include "control/fleet/journal.h"

struct missed {
	unsigned count;			      /* at least 1 */
	struct edition editions[MAX_RECORDS]; /* the oldest first */
	int64_t times[MAX_RECORDS];
};

/* Those after the one in the orders. It fails only for the newest; an older one that cannot be had is left out. */
struct missed *missed_load(struct etcd *etcd, const struct journal *journal, const struct orders *orders,
			   struct failure *failure);
void missed_free(struct missed *missed);
