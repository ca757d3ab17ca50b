/* ARP and neighbour discovery on the wire, from the end of the Ethernet header. */
#pragma once

#include "dataplane/contract/address.h"

#include <linux/filter.h>
#include <net/ethernet.h>

enum { ARP_MESSAGE_ROOM = 1500 };

/* "Who has target? Tell asker." */
struct arp_question {
	struct address target;
	struct address asker;
	struct ether_addr asker_mac;
};

struct arp_message {
	struct ether_addr to;
	size_t size;
	uint8_t bytes[72];
};

/* All that differs between the families. */
struct arp_protocol {
	uint16_t ethertype;
	struct sock_fprog filter; /* lets only questions through */
	/* Of what the filter let through. asker_mac comes in as the frame's source. Returns whether it is well formed.
	 */
	bool (*parse)(const uint8_t *bytes, size_t size, struct arp_question *question);
	/* "address is at mac": an answer, or with no question an announcement to all. */
	struct arp_message (*claim)(const struct address *address, const struct ether_addr *mac,
				    const struct arp_question *question);
};

extern const struct arp_protocol arp_protocols[FAMILY_COUNT];
