/* The keys at the top of the file. */
#include "control/config/sections/sections.h"

static void check_one_hash_key(struct reader *reader, const struct given *given)
{
	const struct value *file = given_value(given, "hash_key_file");

	if (file && given_value(given, "hash_key"))
		report_add(reader->report, file->place, "give hash_key or hash_key_file, not both");
	if (given_lacks(given, "hash_key") && given_lacks(given, "hash_key_file") && !reader->hash_key_astray &&
	    !reader->hash_key_is_optional)
		blame(reader, given->mapping,
		      "the configuration is missing the key 'hash_key' (or 'hash_key_file'); 'halbach init' makes one");
}

static void check_top(struct reader *reader, const struct given *given, void *owner)
{
	struct config *config = owner;

	config->omits_services = given_lacks(given, "services");
	/* The prefix is there even if the endpoints have mistakes. */
	if (config->omits_services && !config->node.etcd.prefix)
		blame(reader, given->mapping,
		      "the configuration is missing the key 'services', as in services: {web: {listen: "
		      "tcp://203.0.113.10:80}}, or services: {} for none");
	check_one_hash_key(reader, given);
}

/* The hash key is first, so that it is known, and can be kept out of messages, when the rest is read. */
static const struct key keys[] = {
	{"hash_key", "a secret of at least 16 characters, the same on every balancer of a fleet", read_hash_key},
	{"hash_key_file", "the path of a file that holds the hash key", read_hash_key_file},
	{"node", "the settings of this machine alone", read_section, FIELD(struct config, node), .preset = "",
	 .section = &node_section},
	{"services", "the services by name, or {} for none; required unless they come from node.etcd", read_services,
	 .section = &service_section},
	{0},
};

const struct section top_section = {"the configuration", keys, .check = check_top};
