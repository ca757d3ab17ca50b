/* Reads any frame's headers, in ordinary code: VLAN tags, options, extension headers, and frames that a capture cut
 * short. It changes nothing, and reads only the mbuf's first segment. Any thread may call it. */
#pragma once

#include "dataplane/contract/report.h"

#include <rte_mbuf.h>

struct dissection {
	/* VERDICT_FORWARDED if it has a flow, VERDICT_PASSED if it is surely the kernel's, or else why it cannot be
	 * forwarded. */
	enum verdict verdict;
	enum legibility legibility;
	uint16_t ether_type;
	struct flow flow;
	uint8_t tcp_flags;
	/* From the start of the frame. */
	unsigned ip_offset;
	unsigned transport_offset;
	unsigned length; /* of the IP packet, on the wire */
};

void dissect(const struct rte_mbuf *mbuf, struct dissection *dissection);

/* A hash of the flow that does not depend on the hash key, and the worker that it spreads the flow to. */
static inline uint64_t flow_identity(const struct dissection *dissection)
{
	return flow_hash(0, &dissection->flow);
}

static inline unsigned worker_of_identity(uint64_t identity, unsigned worker_count)
{
	return slot_of_hash(identity, worker_count);
}
