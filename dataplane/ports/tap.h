/* The exception path: a thread that carries what is not ours from the ports to their TAP devices, and what the kernel
 * sends on those to the ports. Workers reach it by rings, so its system calls never hold them up. */
#pragma once

#include "dataplane/ports/port.h"

#include <pthread.h>

struct tap_thread {
	struct port *ports;
	unsigned port_count;
	struct rte_ring *to_kernel; /* each mbuf's port is its place in ports */
	pthread_t id;
	bool running;
};

/* Gives each TAP device its port's MAC address, and brings it up. It starts no thread if there is none. */
bool tap_start(struct tap_thread *thread, struct failure *failure);
void tap_stop(struct tap_thread *thread);

/* Makes the device's carrier follow the port's link, so that the kernel's routes do. For the main thread. */
void tap_follow_link(const struct port *port);
