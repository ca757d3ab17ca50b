/* Reads any frame's headers, in ordinary code: VLAN tags, options, extension headers, fragments, ICMP, and frames that
 * a capture cut short. It changes nothing, and reads only the mbuf's first segment. Any thread may call it. */
#pragma once

#include "dataplane/contract/report.h"

#include <rte_mbuf.h>

enum packet_kind {
	PACKET_PLAIN,	  /* a whole TCP or UDP header, straight after a bare IP header */
	PACKET_ELABORATE, /* any other whole datagram with ports */
	PACKET_FIRST_FRAGMENT,
	/* These have no ports of their own. */
	PACKET_LATER_FRAGMENT,
	PACKET_ICMP_ERROR,
	PACKET_PING,
};

/* Offsets and sizes are of the datagram's payload, in units of 8 bytes, rounded up. */
struct fragment {
	_Alignas(8) uint16_t offset;
	uint16_t size;
	bool more;
};

struct dissection {
	/* VERDICT_FORWARDED if it is of one of the kinds; VERDICT_PASSED if it is surely the kernel's; or else why it
	 * cannot be forwarded. */
	uint8_t verdict;
	uint8_t kind;
	uint8_t legibility;
	uint8_t tcp_flags;
	uint16_t ether_type;
	struct flow flow; /* of an ICMP error: the flow that it quotes, turned round */
	/* From the start of the frame. */
	unsigned ip_offset;
	unsigned transport_offset;
	unsigned length;      /* of the IP packet, on the wire */
	uint32_t fragment_id; /* over IPv4, with the protocol */
	struct fragment fragment;
};

_Static_assert(sizeof(struct dissection) <= 72, "GCC clears more with rep stos, which doubles the time of dissect()");

void dissect(const struct rte_mbuf *mbuf, struct dissection *dissection);

static inline bool is_fragment(enum packet_kind kind)
{
	return kind == PACKET_FIRST_FRAGMENT || kind == PACKET_LATER_FRAGMENT;
}

/* A hash of the flow that does not depend on the hash key. */
static inline uint64_t flow_identity(const struct dissection *dissection)
{
	return flow_hash(0, &dissection->flow);
}

/* All fragments between two addresses, given as in a packet, meet one worker, which may not be their flow's. */
static inline unsigned worker_of_fragments(enum family family, const void *addresses, unsigned worker_count)
{
	const uint32_t no_ports = 0;

	return slot_of_hash(family == IPV4 ? flow_hash_fields(0, IPV4, addresses, &no_ports, 0)
					   : flow_hash_fields(0, IPV6, addresses, &no_ports, 0),
			    worker_count);
}

/* Where software spreads the packet. */
static inline unsigned worker_of_packet(const struct dissection *dissection, unsigned worker_count)
{
	const struct flow *flow = &dissection->flow;

	if (worker_count == 1)
		return 0;
	if (is_fragment(dissection->kind))
		return worker_of_fragments(flow->source.family, flow_addresses(flow).bytes, worker_count);
	return slot_of_hash(flow_identity(dissection), worker_count);
}
