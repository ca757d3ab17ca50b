/* A short cut into a filter's edges. The addresses are cut into as many equal parts as the edges have gaps, and each
 * part's guide is the last edge before it. Where the edges are spread out, a search is then left with a step or two. */
#pragma once

#include "dataplane/contract/filter.h"

#include <sys/param.h>

static inline uint32_t filter_part(filter_edge address, uint32_t edge_count)
{
	return (uint64_t)(address >> 96) * (edge_count - 1) >> 32;
}

/* There are as many guides as edges. */
static inline void filter_guides_fill(uint32_t *guides, const filter_edge *edges, uint32_t count)
{
	for (uint32_t part = 0, place = 0; part < count; part++) {
		while (place + 1 < count && filter_part(edges[place + 1], count) < part)
			place++;
		guides[part] = place;
	}
}

/* For a search over all of its edges. It stays within them even if two filters overlap, and so share guides. */
static inline struct filter_search filter_narrow(struct filter_search search, const uint32_t *guides)
{
	if (search.count < 2)
		return search;
	const uint32_t part = filter_part(search.client, search.count);
	const uint32_t last = MIN(guides[part + 1], search.count - 1);

	search.place = MIN(guides[part], last);
	search.count = last - search.place + 1;
	return search;
}
