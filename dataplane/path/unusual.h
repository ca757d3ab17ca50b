/* What the stages step aside for. It is compiled once, and written to be read rather than to be fast. */
#pragma once

#include "dataplane/path/burst.h"

/* Fills in the packets at these places of the burst as the first stage would have, so that they rejoin the others. */
void parse_unusual(struct worker *worker, const struct snapshot *snapshot, const uint8_t *places, unsigned count);

/* The Internet checksum's sum of the packet, which starts in this mbuf, from all of it that is held. */
uint16_t sum_whole_packet(const struct packet *packet, const struct rte_mbuf *mbuf);
