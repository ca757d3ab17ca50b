#include "control/network/next_hops_targets.h"

#include "control/config/array.h"

#include <stdlib.h>

static size_t bucket_of(const struct address *address)
{
	return XXH3_64bits(address, sizeof(*address)) % TARGET_BUCKETS;
}

struct target *targets_find(const struct targets *targets, const struct address *address)
{
	struct target *target = targets->buckets[bucket_of(address)];

	while (target && address_compare(&target->address, address))
		target = target->next;
	return target;
}

static void forget_order(struct targets *targets)
{
	free(targets->in_order);
	targets->in_order = NULL;
}

void targets_want(struct targets *targets, const struct address *address)
{
	struct target *target = targets_find(targets, address);

	if (!target) {
		struct target **bucket = &targets->buckets[bucket_of(address)];

		target = allocate(1, sizeof(*target));
		target->address = *address;
		target->next = *bucket;
		*bucket = target;
		targets->items = array_grow(targets->items, targets->count, sizeof(struct target *));
		targets->items[targets->count++] = target;
		forget_order(targets);
	}
	target->wanted = true;
}

static void release(struct target *target, struct neighbours *neighbours)
{
	for (size_t i = 0; target->route && i < target->route->path_count; i++)
		neighbours_release(neighbours, target->neighbours[i]);
	free(target->neighbours);
	route_release(target->route);
}

void target_set_route(struct target *target, struct route *route, const struct links *links,
		      struct neighbours *neighbours)
{
	struct neighbour **held = allocate(route->path_count, sizeof(struct neighbour *));

	/* Before the old ones are released, so that what is known of those that stay is kept. */
	for (size_t i = 0; i < route->path_count; i++) {
		const struct path *path = &route->paths[i];
		const struct link *link = links_find(links, path->link);

		if (link_is_ours(link) && link->up)
			held[i] = neighbours_hold(neighbours, path->link, path_next_hop(path, target));
	}
	release(target, neighbours);
	target->route = route;
	target->neighbours = held;
}

static void discard(struct targets *targets, struct target *target, struct neighbours *neighbours)
{
	struct target **place = &targets->buckets[bucket_of(&target->address)];

	while (*place != target)
		place = &(*place)->next;
	*place = target->next;
	release(target, neighbours);
	free(target->on_link);
	free(target);
	forget_order(targets);
}

void targets_prune(struct targets *targets, struct neighbours *neighbours)
{
	size_t kept = 0;

	for (size_t i = 0; i < targets->count; i++) {
		struct target *target = targets->items[i];

		if (target->wanted) {
			target->wanted = false;
			targets->items[kept++] = target;
		} else {
			discard(targets, target, neighbours);
		}
	}
	targets->count = kept;
}

void targets_free(struct targets *targets, struct neighbours *neighbours)
{
	targets_prune(targets, neighbours);
	forget_order(targets);
	free(targets->items);
}

static int compare(const void *first, const void *second)
{
	return address_compare(&(*(struct target *const *)first)->address, &(*(struct target *const *)second)->address);
}

/* How many come before the prefix, or with through, before it or within it. */
static size_t count_up_to(const struct targets *targets, const struct address *prefix, unsigned length, bool through)
{
	size_t low = 0;
	size_t high = targets->count;

	while (low < high) {
		const size_t middle = (low + high) / 2;
		const struct address start = address_prefix(targets->in_order[middle]->address, length);

		if (address_compare(&start, prefix) < through)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct target **targets_within(struct targets *targets, const struct address *prefix, unsigned length, size_t *count)
{
	if (!targets->in_order) {
		targets->in_order = allocate(targets->count, sizeof(struct target *));
		for (size_t i = 0; i < targets->count; i++)
			targets->in_order[i] = targets->items[i];
		qsort(targets->in_order, targets->count, sizeof(struct target *), compare);
	}
	const size_t first = count_up_to(targets, prefix, length, false);

	*count = count_up_to(targets, prefix, length, true) - first;
	return targets->in_order + first;
}
