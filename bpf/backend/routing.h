/* The machine's addresses and routes: what is there, and how a service address is added to it. */
#pragma once

#include "bpf/backend/prefix.h"

/* How things stood at one moment. */
struct routing {
	struct prefixes addresses;	/* of all devices */
	struct prefixes link_addresses; /* of the devices that answer ARP or ND for them */
	struct prefixes local_routes;
	/* The device of the IPv4 routes through routers: 0 if there are none, or SEVERAL_UPLINKS. */
	unsigned uplink;
};

#define SEVERAL_UPLINKS (~0u)

bool routing_read(struct routing *routing, struct failure *failure);
void routing_free(struct routing *routing);

/* One address is put on lo, where programs can bind to it; a wider prefix gets a local route. */
bool routing_is_local(const struct routing *routing, const struct prefix_key *prefix);

/* Returns 0 or a negative errno. */
int routing_set_local(const struct prefix_key *prefix, bool local);
