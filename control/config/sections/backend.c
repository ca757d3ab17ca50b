/* The keys of a backend, and a service's list of them. */
#include "control/config/sections/scheduling.h"
#include "control/config/sections/sections.h"
#include "control/config/spelling.h"
#include "control/memory.h"
#include "dataplane/contract/limits.h"

#include <stdlib.h>

#define NO_NAT "a backend has no port: there is no NAT, so packets reach it with the service's address and port"

static const char *state_word(unsigned index)
{
	return (const char *const[]){"up", "draining", "disabled", NULL}[index];
}

const char *backend_state_name(enum backend_state state)
{
	return state_word(state);
}

static void read_address(struct reader *reader, const struct key *key, const struct value *value, void *owner)
{
	struct address *address = key_field(key, owner);
	struct address with_port;
	struct failure failure;
	uint16_t port;

	if (value->kind == VALUE_TEXT && !address_parse(value->text, &with_port) &&
	    parse_endpoint(value->text, &with_port, &port, &failure))
		blame(reader, value, NO_NAT "; write %s", address_text(&with_port).text);
	else
		expect_unicast(reader, key, value, address);
}

static void write_address(struct writer *writer, const struct key *key, const void *owner)
{
	char address[INET6_ADDRSTRLEN];

	spell_address(address, key_value(key, owner));
	writer_scalar(writer, address);
}

static void write_name(struct writer *writer, const struct key *key, const void *owner)
{
	const struct backend *backend = owner;

	if (backend->named)
		write_text(writer, key, owner);
}

static const struct key keys[] = {
	{"address", "the IP address that its tunnel ends at", read_address, FIELD(struct backend, address),
	 .example = "198.51.100.1", .write = write_address, .pattern = ADDRESS_PATTERN},
	{"name", "what decides its slots and names it in commands; by default, the address", read_name,
	 FIELD(struct backend, name), .write = write_name},
	{"weight", "its share of new flows, relative to the others", read_number, FIELD(struct backend, weight),
	 .preset = "100", .most = UINT16_MAX},
	{"state", "whether it takes new flows, only keeps its live ones, or has none", read_word,
	 FIELD(struct backend, state), .preset = "up", .words = state_word},
	{"backup", "whether it is used only while no other backend is up", read_boolean, FIELD(struct backend, backup),
	 .preset = "false"},
	{"zone", "where it is, for locality", read_name, FIELD(struct backend, zone)},
	{"group", "the group that it is chosen within, under two-level", read_name,
	 FIELD(struct backend, placement.group)},
	{"slots", "the slots that it owns, such as 0-5460", read_ranges, .write = write_ranges,
	 .pattern = RANGE_PATTERN, .several = true},
	{"capacity", "how many packets a second it can take, for 'halbach plan'", read_number,
	 FIELD(struct backend, capacity), .least = 1, .most = UINT32_MAX, .write = write_capacity},
	{"mac", "where l2 sends its packets; by default, what its address resolves to", read_mac,
	 FIELD(struct backend, mac)},
	{"server_id", "what names it in QUIC-LB's connection IDs", read_server_id, FIELD(struct backend, server_id),
	 .write = write_server_id, .pattern = BYTES_PATTERN},
	{0},
};

static const struct slip slips[] = {{"port", NO_NAT}, {0}};

const struct section backend_section = {"a backend", keys, slips};

/* The line on which each address, name and server ID of one service was first used. */
struct taken {
	struct registry addresses;
	struct registry names;
	struct claims claims;
	struct registry server_ids;
};

/* Returns the line that took these bytes earlier, or 0. */
static uint32_t take(struct registry *registry, const void *bytes, size_t length, struct place place)
{
	uint32_t *line = registry_enter(registry, bytes, length, sizeof(*line));
	const uint32_t earlier = *line;

	if (!earlier)
		*line = place.line;
	return earlier;
}

static struct place place_of(const struct given *given, const char *key)
{
	const struct value *value = given_value(given, key);

	return value ? place_within(given->mapping, value->use) : given->mapping->use;
}

static void settle_name(struct backend *backend, const struct given *given)
{
	char address[INET6_ADDRSTRLEN];

	spell_address(address, &backend->address);
	if (!given_value(given, "name"))
		backend->name = copy_text(address);
	backend->named = backend->name && strcmp(backend->name, address) != 0;
}

/* The keys that only some services have a use for. */
static void check_in_service(struct reader *reader, const struct given *given, const struct service *service,
			     const struct backend *backend, struct taken *taken)
{
	const struct server_id *id = &backend->server_id;
	const struct place place = place_of(given, "server_id");
	const uint32_t line = id->length ? take(&taken->server_ids, id, sizeof(*id), place) : 0;

	if (mac_is_given(&backend->mac) && service->forward != FORWARD_L2)
		blame(reader, given_value(given, "mac"), "mac is only for a service with 'forward: l2'");
	if (line)
		report_add(reader->report, place, "the backend on line %u already has this server_id", line);
	else if (id->length)
		check_server_id(reader, given_value(given, "server_id"), &service->quic, id->length);
}

static void read_backend(struct reader *reader, const struct value *item, const struct service *service,
			 struct backend *backend, struct taken *taken)
{
	/* Anything but a mapping is short for {address: ...}. */
	struct entry address = {.key = {.kind = VALUE_TEXT, .text = "address"}, .value = *item};
	const struct value shorthand = {.kind = VALUE_MAPPING, .count = 1, .use = item->use, .entries = &address};
	struct given given;
	uint32_t line = 0;

	read_mapping(reader, &backend_section,
		     item->kind == VALUE_MAPPING && !is_unquoted_ipv6(item) ? item : &shorthand, backend, &given);
	backend->placement.position = backend - service->backends;
	check_placement(reader, &given, service, backend, &taken->claims);
	check_in_service(reader, &given, service, backend, taken);
	if (!address_is_unspecified(&backend->address)) {
		const struct place place = place_of(&given, "address");

		line = take(&taken->addresses, &backend->address, sizeof(backend->address), place);
		if (line)
			report_add(reader->report, place, "the backend on line %u already has the address %s", line,
				   address_text(&backend->address).text);
		settle_name(backend, &given);
	}
	if (!backend->name || line)
		return;

	const struct place place = place_of(&given, "name");

	line = take(&taken->names, backend->name, strlen(backend->name), place);
	if (line)
		report_add(reader->report, place, "the backend on line %u already has the name %s", line,
			   shown(reader, backend->name).text);
}

static int compare_names(const void *left, const void *right)
{
	return strcmp(((const struct backend *)left)->name, ((const struct backend *)right)->name);
}

const struct backend *service_find_backend(const struct service *service, const char *name)
{
	const struct backend wanted = {.name = (char *)name};

	if (!service->backend_count)
		return NULL;
	return bsearch(&wanted, service->backends, service->backend_count, sizeof(wanted), compare_names);
}

void read_backends(struct reader *reader, const struct key *key, const struct value *value, void *owner)
{
	struct service *service = owner;
	uint32_t count;
	const struct value *items = value_items(value, &count);
	struct taken taken = {0};

	if (value->kind == VALUE_TEXT && !*value->text)
		return;
	if (value->kind == VALUE_MAPPING && !is_unquoted_ipv6(value)) {
		if (value->count)
			blame(reader, value, "%s is a list; start each backend with '- '", key->name);
		return;
	}
	if (count > MAX_SERVICE_BACKENDS) {
		blame(reader, value, "%u backends are over the limit of %d a service", count, MAX_SERVICE_BACKENDS);
		return;
	}
	if (!count_within(reader, &reader->config->backend_count, count, MAX_BACKENDS, "backends",
			  place_within(&reader->service->value, value->use)))
		return;
	service->backends = allocate(count, sizeof(*service->backends));
	service->backend_count = count;
	for (uint32_t i = 0; i < count; i++)
		read_backend(reader, &items[i], service, &service->backends[i], &taken);
	check_claims(reader, value, service, &taken.claims);
	registry_free(&taken.addresses);
	registry_free(&taken.names);
	registry_free(&taken.server_ids);
	/* After a mistake a backend may have no name, and the order no longer matters. */
	if (!reader->report->found.count)
		qsort(service->backends, count, sizeof(*service->backends), compare_names);
}

void write_backends(struct writer *writer, const struct key *key, const void *owner)
{
	const struct service *service = owner;
	uint32_t *order = allocate(service->backend_count, sizeof(*order));

	for (uint32_t i = 0; i < service->backend_count; i++)
		order[service->scheduler->goes_by_position ? service->backends[i].placement.position : i] = i;
	writer_add(writer, service->backend_count ? "" : "[]");
	writer->depth++;
	for (uint32_t i = 0; i < service->backend_count; i++) {
		writer_line(writer);
		writer_add(writer, "- ");

		const size_t start = writer->length;

		/* With nothing but an address, that is its name too. */
		if (write_inline(writer, key->section, &service->backends[order[i]], true) == 1) {
			writer->length = start;
			writer_scalar(writer, service->backends[order[i]].name);
		}
	}
	writer->depth--;
	free(order);
}
