/* The list of hops in a GUE header: the backends that get a second chance at a TCP segment, in the layout of GitHub's
 * GLB. docs/second-chance.md describes it. */
#pragma once

#include "dataplane/contract/tunnel.h"

enum {
	HOP_LIST_HEAD_SIZE = 4, /* the type, which is the family; the index of the next hop; the count */
	/* GLB's backends listen here, and drop a packet that has no list, even if it would be empty. */
	GLB_PORT = 19523,
};

/* A flow's first backend, then its hops. They are numbers in the data plane and indices in the control plane. */
struct itinerary {
	uint16_t backends[1 + GUE_MOST_HOPS];
	uint16_t hop_count;
};

/* Adds a backend that is not in it yet, if there is room. */
static inline void add_hop(struct itinerary *itinerary, uint16_t backend)
{
	for (unsigned i = 0; i <= itinerary->hop_count; i++)
		if (itinerary->backends[i] == backend)
			return;
	if (itinerary->hop_count < GUE_MOST_HOPS)
		itinerary->backends[++itinerary->hop_count] = backend;
}

static inline unsigned hop_list_size(enum family family, unsigned count)
{
	return HOP_LIST_HEAD_SIZE + count * address_size(family);
}

static inline void grow_16(uint8_t *place, unsigned amount)
{
	put_16(place, get_16(place) + amount);
}

/* For when the sum of what a checksum covers has grown by so much. */
static inline void amend_checksum(uint8_t *place, uint32_t growth, uint16_t for_zero)
{
	const uint16_t checksum = ~sum_fold((uint16_t)~get_16(place) + growth);

	put_16(place, checksum ? checksum : for_zero);
}

/* Puts a list into a finished GUE packet that has none. The headers, which take header_size bytes in front of inner,
 * move ahead by hop_list_size(). */
__attribute__((always_inline)) static inline void insert_hop_list(uint8_t *inner, unsigned header_size,
								  enum family outer, const struct address *const *hops,
								  unsigned count)
{
	const unsigned size = hop_list_size(outer, count);
	uint8_t *list = inner - size, *udp = list - GUE_UDP_SIZE, *ip = udp - family_header_size(outer);

	memmove(list - header_size, inner - header_size, header_size);
	list[-GUE_SIZE] = size / 4;
	put_32(list, (uint32_t)outer << 16 | count);
	for (unsigned i = 0; i < count; i++)
		memcpy(list + hop_list_size(outer, i), hops[i]->bytes, address_size(outer));
	grow_16(udp + offsetof(struct udphdr, uh_ulen), size);
	if (outer == IPV4) {
		grow_16(ip + offsetof(struct ip, ip_len), size);
		amend_checksum(ip + offsetof(struct ip, ip_sum), size, 0);
	} else {
		grow_16(ip + offsetof(struct ip6_hdr, ip6_plen), size);
		/* The length stands in both the pseudo-header and the UDP header. */
		amend_checksum(udp + offsetof(struct udphdr, uh_sum),
			       2 * size + (size / 4 << 8) + sum_bytes(list, size), 0xffff);
	}
}
