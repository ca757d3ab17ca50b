#include "bpf/backend/prefix.h"

#include "bpf/backend/sorted.h"
#include "control/config/notation.h"

#include <stdlib.h>

struct prefix_key prefix_of(struct address address, unsigned length)
{
	struct prefix_key prefix = {.bits = FAMILY_BITS + length, .family = address.family};

	address = address_prefix(address, length);
	memcpy(prefix.bytes, address.bytes, sizeof(prefix.bytes));
	return prefix;
}

bool prefix_holds(const struct prefix_key *prefix, const struct address *address)
{
	const struct prefix_key around = prefix_of(*address, prefix_length(prefix));

	return !memcmp(&around, prefix, sizeof(around));
}

bool prefix_parse(const char *text, struct prefix_key *prefix, struct failure *failure)
{
	struct address address;
	uint8_t length;

	if (!parse_network(text, &address, &length, failure))
		return false;
	*prefix = prefix_of(address, length);
	return true;
}

struct prefix_text prefix_text(const struct prefix_key *prefix)
{
	const struct address address = prefix_address(prefix);
	struct prefix_text text;

	snprintf(text.text, sizeof(text.text), "%s", network_text(&address, prefix_length(prefix)).text);
	return text;
}

int prefix_compare(const void *first, const void *second)
{
	const struct prefix_key *a = first, *b = second;
	const struct address of_a = prefix_address(a), of_b = prefix_address(b);

	return address_compare(&of_a, &of_b) ?: (int)a->bits - (int)b->bits;
}

void prefixes_add(struct prefixes *prefixes, struct prefix_key prefix)
{
	prefixes->items = sorted_add(prefixes->items, &prefixes->count, &prefix, sizeof(prefix), prefix_compare);
}

bool prefixes_have(const struct prefixes *prefixes, const struct prefix_key *prefix)
{
	return prefixes->count && bsearch(prefix, prefixes->items, prefixes->count, sizeof(*prefix), prefix_compare);
}
