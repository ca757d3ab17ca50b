/* What the stages step aside for. It is compiled once, and written to be read rather than to be fast. */
#pragma once

#include "dataplane/path/burst.h"

/* Fills in the packet at this place of the burst as the first stage would have, so that it rejoins the others. */
void parse_unusual(struct worker *worker, const struct snapshot *snapshot, unsigned place);

/* The Internet checksum's sum of the packet, which starts in this mbuf, from all of it that is held. */
uint16_t sum_whole_packet(const struct packet *packet, const struct rte_mbuf *mbuf);
