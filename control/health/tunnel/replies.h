/* Brings the answers to tunnelled probes into the namespace. For the event loop's thread.
 *
 * They come straight from the backends, from a service address, and are copied as they arrive on any interface. So the
 * machine's route to that address, and its reverse-path filter, have no say. */
#pragma once

#include "dataplane/contract/address.h"
#include "dataplane/contract/failure.h"

#include <event2/event.h>

struct replies {
	int device; /* the namespace's */
	int sockets[FAMILY_COUNT];
	uint32_t lowest_port;
	uint64_t losses;
};

bool replies_open(struct replies *replies, struct event_base *loop, int device, struct failure *failure);

/* From now on, copies what comes to this port or a higher one. */
bool replies_admit(struct replies *replies, uint16_t port);

/* How many there was no room for, so far. */
uint64_t replies_losses(struct replies *replies);
