/* The keys of node. */
#include "control/config/sections.h"
#include "dataplane/contract/limits.h"

static void read_sources(struct reader *reader, const struct key *key, const struct value *value, void *owner)
{
	struct address *sources = key_field(key, owner);
	uint32_t count;
	const struct value *items = value_items(value, &count);

	for (uint32_t i = 0; i < count; i++) {
		struct address address;

		if (!expect_unicast(reader, key, &items[i], &address))
			continue;
		if (address_is_unspecified(&sources[address.family]))
			sources[address.family] = address;
		else
			report_add(reader->report, items[i].use,
				   "%s takes at most one address of each family, and already has %s", key->name,
				   address_text(&sources[address.family]).text);
	}
}

static const struct key keys[] = {
	{"source", "the source address of the tunnels, at most one of each family", read_sources,
	 FIELD(struct node, source)},
	{"flows", "how many flows each worker can track", read_number, FIELD(struct node, flows), .preset = "1000000",
	 .least = 1, .most = MAX_FLOWS},
	{0},
};

const struct section node_section = {"node", keys};
