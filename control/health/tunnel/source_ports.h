/* The source ports of probes that go through a tunnel. All backends answer from the same service address, so it is the
 * port that tells them apart. For the event loop's thread.
 *
 * An answer reaches the machine's own kernel too, which would reset a connection that it does not know. So each port is
 * held there by a socket that drops whatever it gets. Ports are taken from the top down, away from other programs'. */
#pragma once

#include "control/health/probes/path.h"

#include <sys/queue.h>

enum { MAX_SOURCE_PORTS = 24576 };

struct source_port {
	uint16_t port;
	bool stream;
	bool lost; /* a packet of its probe could not be sent */
	int64_t free_since;
	struct probe_path path; /* it outlasts the probe, whose last packet is sent after it has ended */
	STAILQ_ENTRY(source_port) link;
};

struct source_ports {
	STAILQ_HEAD(port_queue, source_port) free[FAMILY_COUNT][2]; /* held as UDP ports, and as TCP ports */
	uint32_t tried;						    /* how many ports from the top */
	struct source_port *by_depth[MAX_SOURCE_PORTS];
};

void source_ports_init(struct source_ports *ports);

/* NULL, with errno set, if there is none to be had. */
struct source_port *source_ports_take(struct source_ports *ports, const struct probe_path *path, bool stream);
void source_ports_return(struct source_ports *ports, struct source_port *source);

static inline struct source_port *source_ports_find(const struct source_ports *ports, uint16_t port)
{
	return UINT16_MAX - port < MAX_SOURCE_PORTS ? ports->by_depth[UINT16_MAX - port] : NULL;
}
