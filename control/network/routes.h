/* The route to a backend, with every path that could carry its packets: those of the kernel's best route and, on
 * standby, those of the best route by each other interface of ours.
 *
 * A route never changes. Backends that are looked up together share it, so that each costs one question. */
#pragma once

#include "control/network/links.h"
#include "control/network/routes_answer.h"

struct route {
	struct route_name name;
	const char *refusal; /* why it has no paths, for the operator; or NULL */
	bool is_local;
	unsigned holders;
	struct path *paths;
	size_t path_count;
};

/* The routes found lately. Empty when zeroed. */
struct routes {
	void *root;
	struct mnl_socket *line;
};

/* source, unless it is unspecified, is an address of this machine for the kernel's rules to see. Returns NULL where the
 * kernel could not be asked. */
struct route *routes_hold(struct routes *routes, const struct links *links, const struct address *backend,
			  const struct address *source);
void route_release(struct route *route);

/* For when the kernel's routes may have changed. Those that are held live on. */
void routes_forget(struct routes *routes);

bool route_uses_link(const struct route *route, uint32_t link);
bool route_uses_object(const struct route *route, uint32_t object);
