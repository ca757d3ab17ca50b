/* The device halbach0 of `announce: route`, on which the control plane keeps its routes.
 *
 * It is up only while every worker of the data plane is seen to go round its loop, and the kernel clears the routes of
 * a device that goes down. It ends with this process, however that dies. So no route outlasts forwarding, whatever has
 * become of the control plane. */
#pragma once

#include "dataplane/contract/message.h"

enum { BEACON_TICK_MILLISECONDS = 100 };

struct beacon {
	bool open;
	bool lit;
	int device;
	struct parcel pulses;
	uint64_t seen[MAX_WORKERS];
	unsigned worker_count;
	unsigned silences[MAX_WORKERS]; /* in ticks */
};

/* Makes the file that the workers beat in, which is all that systemd's watchdog needs. */
bool beacon_watch(struct beacon *beacon, struct node_setup *setup, struct failure *failure);

/* Then makes the device. */
bool beacon_open(struct beacon *beacon, struct failure *failure);

/* These do nothing to one that does not watch. The first returns whether no worker hangs. */
bool beacon_tick(struct beacon *beacon);
void beacon_note_death(struct beacon *beacon); /* of the data plane */
void beacon_close(struct beacon *beacon);
