/* A burst of packets on its way through the stages, and the worker that carries it.
 *
 * All of this belongs to one worker's thread, except that the main thread reads the counters. */
#pragma once

#include "dataplane/contract/verdict.h"
#include "dataplane/path/flow_table.h"
#include "dataplane/snapshot.h"

#include <netinet/tcp.h>
#include <rte_mbuf.h>

enum { BURST_SIZE = 128, TRACKED_TCP_FLAGS = TH_SYN | TH_FIN | TH_RST };

/* What the stages have found out about one mbuf. */
struct packet {
	uint8_t *ip;
	uint64_t hash;
	union {
		struct bucket *bucket;	     /* until it has a backend */
		const struct tunnel *tunnel; /* from then on */
	};
	struct match match;
	uint16_t length; /* of the IP packet, on the wire */
	uint16_t number; /* of its backend */
	uint8_t protocol;
	uint8_t traffic_class;
	uint8_t tcp_flags; /* only TRACKED_TCP_FLAGS */
	/* The same for every plain packet of a family, and together so that they take one store. */
	struct packet_notes {
		_Alignas(8) uint8_t family;
		uint8_t verdict; /* VERDICT_FORWARDED until something stops it */
		uint8_t choice;
		bool elaborate;	 /* it is more than a whole TCP or UDP header straight after a bare IP header */
		uint16_t beyond; /* bytes of it that lie past the mbuf's first segment, or that the capture lacks */
	} notes;
};

struct burst {
	unsigned count;
	unsigned forwarded; /* how many of them left as VERDICT_FORWARDED */
	uint32_t now;	    /* in ticks, which never go back */
	struct rte_mbuf *mbufs[BURST_SIZE];
	struct packet packets[BURST_SIZE];
	/* Those that need the table, in their order. */
	unsigned undecided_count;
	struct undecided {
		struct packet *packet;
		struct bucket *second_bucket;
		const uint16_t *slot;
		const uint16_t *numbers; /* of its service */
	} undecided[BURST_SIZE];
};

struct backend_counters {
	uint64_t packets;
	uint64_t bytes;
};

struct counters {
	_Alignas(64) struct backend_counters backends[NUMBER_LIMIT];
	uint64_t verdicts[VERDICT_COUNT];
	uint64_t untracked_packets;
};

/* The flow tables of earlier data planes, which spread flows over their workers in another way. */
struct elders {
	unsigned count;
	struct flow_table tables[];
};

struct worker {
	unsigned index;
	struct flow_table flows;
	const struct elders *elders;
	struct burst burst;
	struct counters counters;
};

/* Gives a packet its backend, and starts to fetch what wrapping it will need. */
HOT_INLINE void assign_backend(struct packet *packet, uint16_t number, const struct snapshot *snapshot,
			       struct counters *counters)
{
	packet->number = number;
	packet->tunnel = &snapshot->tunnels[packet->notes.family][number];
	__builtin_prefetch(packet->tunnel);
	__builtin_prefetch(&counters->backends[number]);
}
