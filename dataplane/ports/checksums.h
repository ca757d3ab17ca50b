/* Packets that never crossed a wire can arrive with their TCP or UDP checksum left for a NIC to finish. The kernel
 * knows this from beside the packet, which AF_XDP and packet sockets do not pass on; the backend would drop them. */
#pragma once

#include <rte_mbuf.h>

/* An unfinished checksum is the sum of the pseudo-header alone. A right one that happens to equal it comes out the
 * same. Returns whether it had that sum. */
bool finish_checksum(struct rte_mbuf *mbuf);
