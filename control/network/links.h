/* The kernel's interfaces, and which port each leads to. A port is known by name, so an interface may become one, or
 * cease to be one, at any time. */
#pragma once

#include "control/config/config.h"
#include "control/netlink.h"

enum { NO_PORT = -1 };

struct link {
	int index;
	int parent; /* of an 802.1Q device; otherwise 0 */
	int port;   /* that it is, or is a VLAN of; or NO_PORT */
	uint16_t vlan;
	uint16_t mtu;
	struct ether_addr mac;
	bool up; /* and with a carrier */
	char name[IFNAMSIZ];
};

/* Empty when zeroed. A pointer to a link lasts until the links next change. */
struct links {
	struct link *items; /* in order of index */
	size_t count;
	char ports[MAX_PORTS][IFNAMSIZ];
	unsigned port_count;
};

/* Returns whether they differ from those before. */
bool links_set_ports(struct links *links, const struct node *node);

/* Returns 0, or a negative errno with nothing changed. */
int links_read(struct links *links);

/* Takes in an RTM_NEWLINK or RTM_DELLINK, and returns whether that link led to a port before, or does now. */
bool links_note(struct links *links, const struct nlmsghdr *message);

void links_free(struct links *links);

/* These return NULL if there is none. */
const struct link *links_find(const struct links *links, int index);
const struct link *links_find_port(const struct links *links, unsigned port);

static inline bool link_is_ours(const struct link *link)
{
	return link && link->port != NO_PORT;
}
