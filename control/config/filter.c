#include "control/config/filter.h"

#include "control/memory.h"

#include <stdlib.h>

#define LAST_EDGE (~(filter_edge)0)

enum { EDGE_BITS = 8 * sizeof(filter_edge) };

static int compare_rules(const void *left, const void *right)
{
	const struct rule *a = left, *b = right;
	const int order = address_compare(&a->address, &b->address);

	if (order)
		return order;
	return a->length != b->length ? a->length - b->length : a->label - b->label;
}

void filter_sort(struct filter *filter)
{
	uint32_t kept = 0;

	if (!filter->rule_count)
		return;
	qsort(filter->rules, filter->rule_count, sizeof(*filter->rules), compare_rules);
	for (uint32_t i = 1; i < filter->rule_count; i++)
		if (compare_rules(&filter->rules[kept], &filter->rules[i]))
			filter->rules[++kept] = filter->rules[i];
	filter->rule_count = kept + 1;
}

static filter_edge first_of(const struct rule *rule)
{
	return filter_edge_of(rule->address.family, rule->address.bytes);
}

static filter_edge last_of(const struct rule *rule)
{
	return first_of(rule) | (rule->length < EDGE_BITS ? LAST_EDGE >> rule->length : 0);
}

bool filter_denies_the_rest(const struct filter *filter)
{
	const struct rule *outermost = NULL;

	for (uint32_t i = 0; i < filter->rule_count; i++) {
		const struct rule *rule = &filter->rules[i];

		if (outermost && outermost->address.family == rule->address.family &&
		    first_of(rule) <= last_of(outermost))
			continue;
		if (rule->label == ALLOWED)
			return true;
		outermost = rule;
	}
	return false;
}

/* A walk up through the addresses of one family. */
struct walk {
	struct edges *edges;
	unsigned depth;
	/* The prefixes that it is in, outermost first, after one that stands for all addresses. */
	struct {
		filter_edge last;
		uint8_t label;
	} within[EDGE_BITS + 2];
};

static void decide_from(struct edges *edges, filter_edge address, uint8_t label)
{
	if (edges->count > 1 && edges->items[edges->count - 1] == address)
		edges->count--;
	if (edges->labels[edges->count - 1] == label)
		return;
	edges->labels[edges->count] = label;
	edges->items[edges->count++] = address;
}

static void walk_to(struct walk *walk, filter_edge address)
{
	for (; walk->within[walk->depth].last < address; walk->depth--)
		decide_from(walk->edges, walk->within[walk->depth].last + 1, walk->within[walk->depth - 1].label);
}

static void enter(struct walk *walk, const struct rule *rule)
{
	walk_to(walk, first_of(rule));
	walk->depth++;
	walk->within[walk->depth].last = last_of(rule);
	walk->within[walk->depth].label = rule->label;
	decide_from(walk->edges, first_of(rule), rule->label);
}

static void flatten_family(struct filter *filter, enum family family, uint8_t rest)
{
	struct edges *edges = &filter->edges[family];
	struct walk walk = {edges, .within = {{LAST_EDGE, rest}}};
	const size_t most = 2 * (size_t)filter->rule_count + 2;

	*edges = (struct edges){allocate(most, sizeof(filter_edge)), allocate(most, 1), 1};
	decide_from(edges, 0, rest);
	for (uint32_t i = 0; i < filter->rule_count; i++)
		if (filter->rules[i].address.family == family)
			enter(&walk, &filter->rules[i]);
	walk_to(&walk, LAST_EDGE);
	edges->items = reallocate(edges->items, edges->count, sizeof(filter_edge));
	if (edges->count == 1)
		edges->count = 0;
	else
		edges->id = XXH3_128bits_withSeed(edges->items, edges->count * sizeof(filter_edge),
						  XXH3_64bits(edges->labels, edges->count));
}

void filter_flatten(struct filter *filter, uint8_t rest)
{
	for (enum family family = IPV4; filter->rule_count && family < FAMILY_COUNT; family++)
		flatten_family(filter, family, rest);
}

uint8_t edges_label(const struct edges *edges, filter_edge client)
{
	return edges->count ? edges->labels[filter_find((struct filter_search){client, edges->items, 0, edges->count})]
			    : 0;
}

uint8_t filter_label(const struct filter *filter, const struct address *client)
{
	return edges_label(&filter->edges[client->family], filter_edge_of(client->family, client->bytes));
}

void filter_free(struct filter *filter)
{
	for (enum family family = IPV4; family < FAMILY_COUNT; family++) {
		free(filter->edges[family].items);
		free(filter->edges[family].labels);
	}
	free(filter->rules);
}
