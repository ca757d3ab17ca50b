/* The MAC addresses of next hops.
 *
 * The kernel sends nothing to them, so left alone it would neither resolve them nor notice a change. Whenever it lets
 * an entry rest, it is told that the entry is in use (NTF_USE), which leaves nothing to undo. */
#pragma once

#include "control/netlink.h"
#include "dataplane/contract/address.h"

#include <net/ethernet.h>

/* From worst to best. */
enum standing {
	NEIGHBOUR_FAILED,
	NEIGHBOUR_PENDING,
	NEIGHBOUR_DOUBTFUL, /* silent at its known MAC; all stations are now being asked, as it may have a new one */
	NEIGHBOUR_KNOWN,
};

struct neighbour {
	int link;
	struct address address;
	struct ether_addr mac; /* if known or doubtful */
	enum standing standing;
	int error;	  /* why the kernel would not look for it, or 0 */
	bool was_sought;  /* so that a failure is news, and not left from earlier times */
	unsigned seconds; /* in this standing */
	unsigned holders;
};

/* Empty when zeroed. */
struct neighbours {
	void *root;
	bool changed; /* set when a standing, a MAC or an error changes; for the owner to clear */
};

struct neighbour *neighbours_hold(struct neighbours *neighbours, int link, const struct address *address);
void neighbours_release(struct neighbours *neighbours, struct neighbour *neighbour);

/* Takes in an RTM_NEWNEIGH or RTM_DELNEIGH. */
void neighbours_note(struct neighbours *neighbours, const struct nlmsghdr *message);

/* For when news was lost. */
void neighbours_read(struct neighbours *neighbours);

/* To be called once a second. */
void neighbours_tick(struct neighbours *neighbours);
