/* What the kernel says of its network interfaces. */
#pragma once

#include "dataplane/contract/failure.h"
#include "dataplane/contract/interface.h"
#include "dataplane/contract/node.h"

/* Fills in the MTU, and for a kernel port its queues and habits. The failure does not name the interface. */
bool interface_describe(const char *name, struct port_setup *port, struct failure *failure);

/* Whether GRO or LRO is on. */
bool interface_merges(const char *name);
void interface_stop_merging(const char *name);

/* For a message: those that could be ports, or "none"; and the first of them, or "eth0". */
struct interface_list {
	char all[400];
	char first[IFNAMSIZ];
};

struct interface_list interface_list(void);
