/* The benchmark's packets: making them, and checking what the path made of them. The check decodes the output with
 * DPDK's helpers and shares no code with the wrapping. */
#pragma once

#include "dataplane/contract/message.h"
#include "dataplane/path/burst.h"

enum piece { WHOLE, FIRST_PIECE, LAST_PIECE };

struct quic_id {
	uint8_t bytes[1 + 2 * QUIC_LB_BLOCK];
	uint16_t number; /* of the backend that it names */
};

/* One packet of a client's flow to the target. With only those two given, it is the smallest. */
struct specimen {
	const struct target *target;
	uint32_t client;
	uint8_t tcp_flags;
	uint16_t more_payload;
	bool tagged;
	enum piece piece; /* of a UDP datagram */
	uint16_t datagram_id;
	const struct quic_id *quic_id; /* makes it a QUIC packet with a short header */
};

void make_packet(struct rte_mbuf *mbuf, const struct specimen *specimen);

/* NULL if the mbuf holds that packet, unchanged, in sound outer headers; else what is wrong. A thorough check also
 * looks the flow up in its table, which would disturb the caches if it were done for every packet. */
const char *check_packet(const struct rte_mbuf *mbuf, const struct packet *packet, const struct snapshot *snapshot,
			 const struct specimen *specimen, bool thorough);
