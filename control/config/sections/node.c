/* The keys of node. */
#include "control/config/file.h"
#include "control/config/sections/sections.h"
#include "control/memory.h"

#include <stdlib.h>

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

static void write_sources(struct writer *writer, const struct key *key, const void *owner)
{
	const struct address *sources = key_value(key, owner);
	const unsigned count = !address_is_unspecified(&sources[IPV4]) + !address_is_unspecified(&sources[IPV6]);
	unsigned index = 0;

	for (enum family family = IPV4; family < FAMILY_COUNT; family++)
		if (!address_is_unspecified(&sources[family]))
			writer_item(writer, address_text(&sources[family]).text, index++, count);
}

void read_path(struct reader *reader, const struct key *key, const struct value *value, void *owner)
{
	const char *text = expect_text(reader, key, value);
	char **path = key_field(key, owner);

	if (!text)
		return;
	*path = path_beside(reader->path, text);
	if (!*text || !text_is_printable(*path))
		blame(reader, value, "%s: a path cannot be empty, and must be UTF-8 with no control character",
		      key->name);
	else if (strlen(*path) > key->most)
		blame(reader, value, "%s: in full, this path has %zu bytes, and the limit is %u; choose a shorter one",
		      key->name, strlen(*path), (unsigned)key->most);
}

static void read_metrics(struct reader *reader, const struct key *key, const struct value *value, void *owner)
{
	const char *text = expect_text(reader, key, value);
	struct http_endpoint *endpoint = key_field(key, owner);
	struct failure failure;

	if (!text || !strcasecmp(text, "off"))
		return;
	if (!parse_endpoint(text, &endpoint->address, &endpoint->port, &failure) || !endpoint->port)
		blame(reader, value,
		      "%s: %s is not an IP address and a port to listen on, such as 127.0.0.1:9641, 0.0.0.0:9641 or "
		      "\"[::]:9641\"",
		      key->name, quote(text).text);
}

static void write_metrics(struct writer *writer, const struct key *key, const void *owner)
{
	const struct http_endpoint *endpoint = key_value(key, owner);

	if (endpoint->port)
		writer_scalar(writer, endpoint_text(&endpoint->address, endpoint->port).text);
}

static void read_arguments(struct reader *reader, const struct key *key, const struct value *value, void *owner)
{
	struct node *node = owner;
	uint32_t count;
	const struct value *items = value_items(value, &count);

	if (count > MAX_EAL_ARGUMENTS) {
		blame(reader, value, "%u arguments are over the limit of %d", count, MAX_EAL_ARGUMENTS);
		return;
	}
	for (uint32_t i = 0; i < count; i++) {
		const char *text = expect_text(reader, key, &items[i]);

		if (text && (strlen(text) >= MAX_ARGUMENT_SIZE || !text_is_printable(text)))
			blame(reader, &items[i], "%s: an argument has at most %d bytes, and no control character",
			      key->name, MAX_ARGUMENT_SIZE - 1);
		else if (text)
			node->eal[node->eal_count++] = copy_text(text);
	}
}

static void write_arguments(struct writer *writer, const struct key *key, const void *owner)
{
	const struct node *node = owner;

	(void)key;
	for (uint32_t i = 0; i < node->eal_count; i++)
		writer_item(writer, node->eal[i], i, node->eal_count);
}

static const char *announce_word(unsigned index)
{
	return (const char *const[]){"off", "arp", "route", NULL}[index];
}

const char *announce_name(enum announce announce)
{
	return announce_word(announce);
}

static const struct key keys[] = {
	{"ports", "kernel interfaces, PCI addresses or DPDK virtual devices", read_ports, .write = write_ports,
	 .needs_restart = true, .several = true},
	{"cores", "the cores to forward on, one worker each", read_cores, .write = write_cores, .needs_restart = true,
	 .pattern = RANGE_PATTERN "(," RANGE_PATTERN ")*", .several = true},
	{"source", "the source address of the tunnels, at most one of each family", read_sources,
	 FIELD(struct node, source), .write = write_sources, .pattern = ADDRESS_PATTERN, .several = true},
	{"gateway_mac", "the next hop to every backend, where the kernel cannot resolve it", read_mac,
	 FIELD(struct node, gateway_mac)},
	{"mtu", "the longest IP packet to send, if less than the ports take", read_optional_number,
	 FIELD(struct node, mtu), .least = 576, .most = UINT16_MAX},
	{"flows", "how many flows each worker can track", read_number, FIELD(struct node, flows), .preset = "1000000",
	 .least = 1, .most = MAX_FLOWS, .needs_restart = true},
	{"zone", "where this balancer is, for locality", read_name, FIELD(struct node, zone)},
	{"socket", "where the daemon takes commands", read_path, FIELD(struct node, socket), .preset = DEFAULT_SOCKET,
	 .most = MAX_SOCKET_PATH, .write = write_text, .needs_restart = true},
	{"state", "the folder for what must survive a restart", read_path, FIELD(struct node, state),
	 .preset = DEFAULT_STATE, .most = 1024, .write = write_text, .needs_restart = true},
	{"metrics", "the address and port at which to serve Prometheus metrics and readiness", read_metrics,
	 FIELD(struct node, metrics), .write = write_metrics, .needs_restart = true,
	 .pattern = "[oO][fF][fF]|[^ ]*:" NUMBER_PATTERN},
	{"announce", "how the network learns of the service addresses", read_word, FIELD(struct node, announce),
	 .preset = "off", .words = announce_word, .lasting_value = "route"},
	{"standby", "whether to start with serve off, and so announce nothing", read_boolean,
	 FIELD(struct node, standby), .preset = "false"},
	{"etcd", "where a fleet keeps its services", read_section, FIELD(struct node, etcd), .section = &etcd_section,
	 .write = write_etcd, .needs_restart = true},
	{"eal", "further arguments for DPDK", read_arguments, .write = write_arguments, .needs_restart = true,
	 .several = true},
	{0},
};

const struct section node_section = {"node", keys};

void node_free(struct node *node)
{
	for (uint32_t i = 0; i < node->port_count; i++)
		free(node->ports[i].name);
	for (uint32_t i = 0; i < node->eal_count; i++)
		free(node->eal[i]);
	free(node->zone);
	etcd_settings_free(&node->etcd);
	free(node->socket);
	free(node->state);
}
