/* One question to the kernel about the route to an address. The kernel applies its rules and finds the route, so that
 * no copy of its tables is needed here, however large they are. */
#pragma once

#include "control/netlink.h"
#include "dataplane/contract/address.h"

struct path {
	int link;
	struct address gateway; /* of either family; unspecified where the destination is on the link */
	struct address source;	/* unspecified if there is none */
	uint32_t weight;
	uint32_t object; /* the nexthop object that it is, or 0 */
	uint32_t group;	 /* and the one that its route names */
	uint32_t metric; /* these three are its route's */
	uint32_t mtu;
	uint8_t prefix_length;
	bool dead;
	bool encapsulates;
	bool standby; /* of a route that the kernel would take only if the best were gone */
};

/* What tells one of the kernel's routes from another. It has no padding. */
struct route_name {
	uint32_t table;
	uint32_t metric;
	struct address prefix;
	uint8_t prefix_length;
	uint8_t type; /* RTN_UNICAST and so on */
	uint8_t unused;
};

struct route_answer {
	struct route_name name;
	uint32_t mtu;
	uint32_t object;
	struct path *paths; /* to be freed; with no source yet */
	size_t path_count;
};

struct route_question {
	struct address destination;
	struct address source;	  /* or unspecified */
	int link;		  /* to consider only routes by this one, or 0 */
	struct mnl_socket **line; /* to ask it by */
};

/* These return 0 or an errno. Where the route names a nexthop object, only route_answer_expand() gives its paths. */
int route_ask(const struct route_question *question, struct route_answer *answer);
int route_answer_expand(struct route_answer *answer);

/* The source that the kernel would use, or the unspecified address. */
struct address route_ask_source(const struct route_question *question);

/* Of an RTM_NEWROUTE or RTM_DELROUTE of either IP family. */
struct route_name route_name_of(const struct nlmsghdr *message);
