/* A service's `allow` and `deny`, for one family, as the addresses at which the verdict changes, in order.
 *
 * The first edge is address 0, and from it on clients are allowed; from the second on they are denied; and so on in
 * turn. The second may be 0 too. Searching takes the same steps for every address, so that many searches can go side by
 * side and wait for memory together. */
#pragma once

#include "dataplane/contract/address.h"

#include <endian.h>

/* An address as a number. IPv4 has the top 32 bits. */
typedef unsigned __int128 filter_edge;

static inline filter_edge filter_edge_of(enum family family, const void *address)
{
	uint64_t halves[2] = {0};

	if (family == IPV4)
		memcpy(halves, address, address_size(IPV4));
	else
		memcpy(halves, address, address_size(IPV6));
	return (filter_edge)be64toh(halves[0]) << 64 | be64toh(halves[1]);
}

/* The client lies between the edge at `place` and the one `count` further on. */
struct filter_search {
	filter_edge client;
	const filter_edge *edges;
	uint32_t place;
	uint32_t count;
};

/* Halves the span. It is done when count is 1, and a further step then changes nothing. */
static inline void filter_step(struct filter_search *search)
{
	const uint32_t half = search->count / 2, middle = search->place + half;

	search->place = search->edges[middle] <= search->client ? middle : search->place;
	search->count -= half;
}

/* The place of the last edge that is not past the client. */
static inline uint32_t filter_find(struct filter_search search)
{
	while (search.count > 1)
		filter_step(&search);
	return search.place;
}

static inline bool filter_denies(struct filter_search search)
{
	return filter_find(search) % 2;
}
