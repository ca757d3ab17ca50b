/* A network namespace of the control plane's own, in which every route leads to one TUN device.
 *
 * Probes that go through a tunnel have their sockets there. So they have the kernel's TCP, yet none of the machine's
 * routes, filters or settings apply to them, and all of it ends with the process. For the event loop's thread. */
#pragma once

#include "dataplane/contract/address.h"
#include "dataplane/contract/failure.h"

/* Small enough to fit any tunnel. */
enum { PROBE_MTU = 1280 };

/* Room for a packet from each probe that there can be, and no more than every kernel allows. */
enum { PROBE_QUEUE_LENGTH = INT16_MAX };

struct probe_namespace {
	int home; /* the two namespaces */
	int own;
	int device; /* reads and writes IP packets, and does not block */
	int device_index;
	struct address *sources; /* those that are local there */
	size_t source_count;
};

bool namespace_open(struct probe_namespace *namespace, struct failure *failure);

/* As socket_open(), and bound to this source. */
int namespace_socket(struct probe_namespace *namespace, int type, const struct address *source, uint16_t port);
