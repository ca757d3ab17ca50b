/* A service's `allow` and `deny`, or its clients' zones: the prefixes as they were given, each with a label, and the
 * edges that the data plane searches. The edges are made once, when the file is read, so that a commit only copies
 * them. */
#pragma once

#include "dataplane/contract/filter.h"

#include <xxhash.h>

enum { MAX_PREFIXES = 1000000 }; /* in all, counted once per service */

enum { ALLOWED, DENIED };

struct rule {
	struct address address; /* with no bit set past the prefix */
	uint8_t length;
	uint8_t label;
	uint32_t item; /* its place in its list in the file */
};

struct edges {
	filter_edge *items;
	uint8_t *labels;  /* from each edge on */
	uint32_t count;	  /* 0 if every client of the family has label 0 */
	XXH128_hash_t id; /* equal only for equal edges */
};

/* Allows everyone when zeroed. */
struct filter {
	struct rule *rules;
	uint32_t rule_count;
	struct edges edges[FAMILY_COUNT];
};

/* Puts each prefix ahead of those inside it and drops repeats. An allow and a deny of one prefix end up side by side.
 */
void filter_sort(struct filter *filter);

/* For sorted rules. An allow that is no exception to a deny would mean nothing, unless it means "only these". */
bool filter_denies_the_rest(const struct filter *filter);

/* Makes the edges of sorted rules. rest is the label of clients that are in no prefix. */
void filter_flatten(struct filter *filter, uint8_t rest);

uint8_t edges_label(const struct edges *edges, filter_edge client);
uint8_t filter_label(const struct filter *filter, const struct address *client);
void filter_free(struct filter *filter);

static inline bool rule_same_prefix(const struct rule *a, const struct rule *b)
{
	return a->length == b->length && !address_compare(&a->address, &b->address);
}
