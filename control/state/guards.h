/* What a change may not do, or only with --force. Pure functions, which say what would break. */
#pragma once

#include "control/snapshot/transaction.h"
#include "control/state/orders.h"

/* No force helps with these two. */
bool guard_node(const struct node *before, const struct node *after, const char *path, struct failure *failure);
bool guard_listens(const struct config *config, const struct address *own, size_t own_count, struct failure *failure);

struct stakes {
	const struct edition *before;
	const struct edition *after;
	const struct circumstances *circumstances; /* of the backends before; NULL if they are not known */
	/* How many live flows a service has. It is called only for one that would be emptied, as counting is slow. */
	uint64_t (*count_flows)(void *context, const char *service);
	void *context;
};

/* Refuses another hash key, emptying a service that has live flows, and draining a service's last usable backend. */
bool guard_traffic(const struct stakes *stakes, struct failure *failure);
