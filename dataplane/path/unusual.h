/* What the stages step aside for. It is compiled once, and written to be read rather than to be fast. */
#pragma once

#include "dataplane/path/burst.h"
#include "dataplane/path/ip.h"

/* Fills in the packet as the first stage would have, so that it rejoins the burst in its place. */
void parse_unusual(struct packet *packet, struct rte_mbuf *mbuf, const struct snapshot *snapshot,
		   struct flow_table flows);

/* The Internet checksum's sum of the packet, which starts in this mbuf, from all of it that is held. */
uint16_t sum_whole_packet(const struct packet *packet, const struct rte_mbuf *mbuf);
