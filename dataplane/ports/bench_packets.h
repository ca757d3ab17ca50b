/* The benchmark's packets: making them, and checking what the path made of them. The check decodes the output with
 * DPDK's helpers and shares no code with the wrapping. */
#pragma once

#include "dataplane/contract/message.h"
#include "dataplane/path/burst.h"

/* Makes the smallest TCP, UDP or SCTP frame of this client's flow to the target. */
void make_packet(struct rte_mbuf *mbuf, const struct target *target, uint32_t client, uint8_t tcp_flags);

/* NULL if the mbuf holds that packet, unchanged, in sound outer headers; else what is wrong. A thorough check also
 * looks the flow up in its table, which would disturb the caches if it were done for every packet. */
const char *check_packet(const struct rte_mbuf *mbuf, const struct packet *packet, const struct snapshot *snapshot,
			 const struct target *target, uint32_t client, uint8_t tcp_flags, bool thorough);
