/* The way to each backend, as the kernel's routes and neighbours give it, kept fresh by netlink. Also the machine's
 * own addresses. For the event loop's thread. */
#pragma once

#include "control/config/config.h"
#include "dataplane/contract/failure.h"
#include "dataplane/contract/transaction.h"

#include <event2/event.h>

enum reach_state { REACH_PENDING, REACH_KNOWN, REACH_NONE };

struct reach {
	enum reach_state state;
	struct way way;	  /* if known */
	char reason[160]; /* otherwise: why not, for the operator */
};

struct next_hops;

/* changed is called from the loop, once for all that changes together: a reach, the own addresses or a port's link. */
struct next_hops *next_hops_create(struct event_base *loop, void (*changed)(void *context), void *context,
				   struct failure *failure);
void next_hops_free(struct next_hops *next_hops);

/* Follows this configuration's backends, ports, source and gateway_mac from now on, and keeps no pointer into it. What
 * the kernel already knows is known on return; the other neighbours are pending, for a few seconds at most. */
void next_hops_follow(struct next_hops *next_hops, const struct config *config);

/* Of a backend that is followed. Valid until the loop next runs, or next_hops_follow(). */
const struct reach *next_hops_reach(const struct next_hops *next_hops, const struct address *backend);

/* The same for l2, which cannot pass a gateway. If its MAC is given, no neighbour need answer, and the caller puts that
 * MAC in the way. */
const struct reach *next_hops_reach_on_link(const struct next_hops *next_hops, const struct address *backend,
					    bool mac_given);

/* Finds an address of each family at which this machine gets answers to what it sends by a way, or leaves that one
 * unspecified. Returns the index of the interface of the way's port. */
int next_hops_way_back(const struct next_hops *next_hops, const struct way *way, struct address sources[FAMILY_COUNT]);

/* In order, with the broadcast addresses of its subnets. Valid for as long. */
const struct address *next_hops_own_addresses(const struct next_hops *next_hops, size_t *count);

/* Whether the port's kernel interface is up with a carrier. One that has none counts as up. */
bool next_hops_port_is_up(const struct next_hops *next_hops, unsigned port);
