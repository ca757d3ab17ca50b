/* The source ports of probes that go through a tunnel. All backends answer from the same service address, so it is the
 * port that tells them apart. For the event loop's thread.
 *
 * An answer reaches the machine's own kernel too, which would reset a connection that it does not know. So each port is
 * held there by a socket that drops whatever it gets. Ports are taken from the top down, away from other programs'. */
#pragma once

#include "control/health/passage.h"

#include <sys/queue.h>

enum { MOST_BERTHS = 24576 };

struct berth {
	uint16_t port;
	bool stream;
	bool lost; /* a packet of its probe could not be sent */
	int64_t free_since;
	struct passage passage; /* it outlasts the probe, whose last packet is sent after it has ended */
	STAILQ_ENTRY(berth) link;
};

struct berths {
	STAILQ_HEAD(berth_queue, berth) free[FAMILY_COUNT][2]; /* for datagrams, and for streams */
	uint32_t tried;					       /* how many ports from the top */
	struct berth *by_depth[MOST_BERTHS];
};

void berths_init(struct berths *berths);

/* NULL, with errno set, if there is none to be had. */
struct berth *berths_take(struct berths *berths, const struct passage *passage, bool stream);
void berths_return(struct berths *berths, struct berth *berth);

static inline struct berth *berths_find(const struct berths *berths, uint16_t port)
{
	return UINT16_MAX - port < MOST_BERTHS ? berths->by_depth[UINT16_MAX - port] : NULL;
}
