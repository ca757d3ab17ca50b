/* The backends' addresses that are followed, each once, with what is known of the way to it. */
#pragma once

#include "control/network/neighbours.h"
#include "control/network/next_hops.h"
#include "control/network/routes.h"

enum { TARGET_BUCKETS = 1 << 16 };

struct target {
	struct target *next; /* in its bucket */
	struct address address;
	bool wanted;
	uint8_t looks_owed;
	struct route *route;	       /* NULL until the kernel has answered */
	struct neighbour **neighbours; /* one for each path; NULL where its link is not ours, or was down */
	struct reach reach;
	struct reach *on_link; /* two, by whether its MAC is given; NULL until l2 needs them */
};

/* Empty when zeroed. */
struct targets {
	struct target **items;
	size_t count;
	struct target **in_order; /* of address; made when first needed */
	struct target *buckets[TARGET_BUCKETS];
};

struct target *targets_find(const struct targets *targets, const struct address *address);

/* Marks it as wanted. A new one goes to the end of items. */
void targets_want(struct targets *targets, const struct address *address);

/* Removes those that were not wanted since the last call. */
void targets_prune(struct targets *targets, struct neighbours *neighbours);
void targets_free(struct targets *targets, struct neighbours *neighbours);

/* Those within a prefix. The result lasts until one is added or removed. */
struct target **targets_within(struct targets *targets, const struct address *prefix, unsigned length, size_t *count);

/* Takes over a route that is held, and holds the neighbours that it needs. */
void target_set_route(struct target *target, struct route *route, const struct links *links,
		      struct neighbours *neighbours);

static inline const struct address *path_next_hop(const struct path *path, const struct target *target)
{
	return address_is_unspecified(&path->gateway) ? &target->address : &path->gateway;
}
