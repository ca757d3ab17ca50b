/* The link types of captures other than Ethernet, and the Ethernet header that stands in for each. */
#pragma once

#include <net/ethernet.h>
#include <stdbool.h>
#include <stdint.h>

/* Sets header's type, and its destination if the packet was not unicast. Returns the size of the link's own header,
 * which is more than held if the capture lacks some of it. */
typedef unsigned link_reader(const uint8_t *bytes, unsigned held, struct ether_header *header);

/* By libpcap's DLT value; NULL for Ethernet and for the types that we cannot read. */
link_reader *find_link_reader(int link_type);
