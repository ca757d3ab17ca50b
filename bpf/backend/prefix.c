#include "bpf/backend/prefix.h"

#include "bpf/backend/sorted.h"
#include "control/config/notation.h"
#include "control/config/text.h"
#include "control/memory.h"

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
	const char *slash = strchrnul(text, '/');
	char *before_slash = format_text("%.*s", (int)(slash - text), text);
	struct address address;
	const bool is_address = parse_address(before_slash, &address, failure);

	free(before_slash);
	if (!is_address)
		return false;
	const unsigned most = 8 * address_size(address.family);
	uint64_t length = most;

	if (*slash && !parse_number(slash + 1, 0, most, &length, failure))
		return failed(failure, "%s is not a prefix length from 0 to %u", quote(slash + 1).text, most);
	*prefix = prefix_of(address, length);
	if (memcmp(prefix->bytes, address.bytes, sizeof(address.bytes)) != 0)
		return failed(failure, "%s has bits set past its prefix; write %s for one address, or %s for all",
			      quote(text).text, address_text(&address).text, prefix_text(prefix).text);
	return true;
}

struct prefix_text prefix_text(const struct prefix_key *prefix)
{
	const struct address address = prefix_address(prefix);
	struct prefix_text text;

	snprintf(text.text, sizeof(text.text), prefix_is_one_address(prefix) ? "%s" : "%s/%hhu",
		 address_text(&address).text, (uint8_t)prefix_length(prefix));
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
