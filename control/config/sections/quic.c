/* The key quic of a service, and server_id of its backends. No message here quotes a key. */
#include "control/config/sections/sections.h"

#include <ctype.h>

#define HIDDEN "hidden"

/* One mapping, of either form. */
struct item {
	struct quic_config config;
	uint8_t id_length;
};

/* Returns how many bytes, or 0 unless the text is pairs of hexadecimal digits that fit. */
static size_t parse_bytes(const char *text, uint8_t *bytes, size_t room)
{
	const size_t digits = strlen(text);

	if (digits % 2 || digits / 2 > room || strspn(text, "0123456789abcdefABCDEF") != digits)
		return 0;
	for (size_t i = 0; i < digits; i++) {
		const int digit = isdigit(text[i]) ? text[i] - '0' : tolower(text[i]) - 'a' + 10;

		bytes[i / 2] = bytes[i / 2] << 4 | digit;
	}
	return digits / 2;
}

static void write_bytes(struct writer *writer, const uint8_t *bytes, size_t count)
{
	char text[2 * QUIC_KEY_SIZE + 1];

	for (size_t i = 0; i < count; i++)
		snprintf(text + 2 * i, sizeof("ff"), "%02x", bytes[i]);
	if (count)
		writer_scalar(writer, text);
}

static void read_key(struct reader *reader, const struct key *key, const struct value *value, void *owner)
{
	struct quic_config *config = &((struct item *)owner)->config;
	const char *text = expect_text(reader, key, value);

	config->encrypted = true;
	if (text && !strcmp(text, HIDDEN))
		blame(reader, value, "%s: 'halbach config' does not print keys; put the real one here", key->name);
	else if (text && parse_bytes(text, config->key, QUIC_KEY_SIZE) != QUIC_KEY_SIZE)
		blame(reader, value, "%s: expected %d hexadecimal digits, as 'openssl rand -hex %d' prints", key->name,
		      2 * QUIC_KEY_SIZE, QUIC_KEY_SIZE);
}

/* A hidden key still shows, or else the text would read back as a config without encryption. */
static void write_key(struct writer *writer, const struct key *key, const void *owner)
{
	const struct quic_config *config = &((const struct item *)owner)->config;

	(void)key;
	if (config->encrypted && writer->purpose == WRITE_TO_KEEP)
		write_bytes(writer, config->key, QUIC_KEY_SIZE);
	else if (config->encrypted)
		writer_add(writer, HIDDEN);
}

static void check_item(struct reader *reader, const struct given *given, void *owner)
{
	static const char *const needed[] = {"config_id", "server_id_length", "nonce_length"};
	const struct quic_config *config = &((struct item *)owner)->config;

	if (!given_lacks(given, "id_length")) {
		if (given->mapping->count > 1 && given_value(given, "id_length"))
			blame(reader, given_value(given, "id_length"),
			      "id_length is for servers without QUIC-LB, and goes with no other key");
		return;
	}
	for (size_t i = 0; i < sizeof(needed) / sizeof(*needed); i++)
		if (given_lacks(given, needed[i]))
			blame(reader, given->mapping,
			      "quic is missing the key '%s'; QUIC-LB needs it, and servers without QUIC-LB need only "
			      "id_length",
			      needed[i]);
	if (config->server_id_length + config->nonce_length > QUIC_MOST_PAYLOAD)
		blame(reader, given_value(given, "nonce_length"),
		      "server_id_length and nonce_length come to %d bytes, and a connection ID has room for %d",
		      config->server_id_length + config->nonce_length, QUIC_MOST_PAYLOAD);
}

static const struct key keys[] = {
	{"config_id", "the top three bits of the connection IDs that this describes", read_number,
	 FIELD(struct item, config.config_id), .most = QUIC_CONFIGS - 1},
	{"server_id_length", "how many bytes of a connection ID name the server", read_number,
	 FIELD(struct item, config.server_id_length), .least = 1, .most = QUIC_MOST_SERVER_ID},
	{"nonce_length", "how many bytes follow the server's ID", read_number, FIELD(struct item, config.nonce_length),
	 .least = QUIC_LEAST_NONCE, .most = QUIC_MOST_PAYLOAD - 1},
	{"key", "the AES-128 key of encrypted connection IDs", read_key, .write = write_key,
	 .pattern = "[0-9a-fA-F]{32}"},
	{"id_length", "how long the connection IDs are of servers without QUIC-LB", read_optional_number,
	 FIELD(struct item, id_length), .least = 1, .most = QUIC_MOST_ID},
	{0},
};

const struct section quic_section = {"quic", keys, .check = check_item};

static void add_config(struct reader *reader, struct quic *quic, const struct quic_config *config,
		       const struct value *place)
{
	uint32_t index = 0;

	while (index < quic->config_count && quic->configs[index].config_id < config->config_id)
		index++;
	if (index < quic->config_count && quic->configs[index].config_id == config->config_id) {
		blame(reader, place, "config_id %u is repeated; each config in use needs its own", config->config_id);
		quic->config_count = 0;
		return;
	}
	memmove(&quic->configs[index + 1], &quic->configs[index], (quic->config_count++ - index) * sizeof(*config));
	quic->configs[index] = *config;
}

void read_quic(struct reader *reader, const struct key *key, const struct value *value, void *owner)
{
	struct quic *quic = key_field(key, owner);
	uint32_t count;
	const struct value *items = value_items(value, &count);

	if (value->kind == VALUE_NULL)
		blame(reader, value, "%s needs config_id, server_id_length and nonce_length, or else id_length",
		      key->name);
	reader->quic_is_broken = value->kind == VALUE_NULL;
	for (uint32_t i = 0; i < count; i++) {
		const size_t mistakes = reader->report->offered;
		struct item item = {0};
		struct given given;

		read_mapping(reader, key->section, &items[i], &item, &given);
		if (item.id_length && count > 1)
			blame(reader, &items[i], "id_length cannot be in a list; a service uses QUIC-LB or learns IDs");
		else if (item.id_length)
			quic->id_length = item.id_length;
		else if (reader->report->offered == mistakes && items[i].kind == VALUE_MAPPING && !items[i].incomplete)
			add_config(reader, quic, &item.config, given_value(&given, "config_id"));
		reader->quic_is_broken |= reader->report->offered != mistakes || items[i].kind != VALUE_MAPPING;
	}
}

void write_quic(struct writer *writer, const struct key *key, const void *owner)
{
	const struct quic *quic = key_value(key, owner);

	if (quic->id_length) {
		writer_add(writer, "{id_length: ");
		writer_number(writer, quic->id_length);
		writer_add(writer, "}");
	}
	for (uint32_t i = 0; i < quic->config_count; i++) {
		writer_add(writer, i ? ", " : "[");
		write_inline(writer, key->section, &(struct item){quic->configs[i]}, false);
		writer_add(writer, i + 1 == quic->config_count ? "]" : "");
	}
}

void check_quic(struct reader *reader, const struct given *given, const struct service *service)
{
	if (service->quic.id_length && !service->track)
		blame(reader, given_value(given, "quic"),
		      "quic: id_length needs 'track: true', as learned IDs are kept in the flow table");
	if (!service->listen_count || (!service->quic.config_count && !service->quic.id_length))
		return;
	for (uint32_t i = 0; i < service->listen_count; i++)
		if (service->listens[i].protocol == IPPROTO_UDP || service->listens[i].protocol == PROTOCOL_ANY)
			return;
	blame(reader, given_value(given, "quic"), "quic: the service has no udp listen, and QUIC runs over UDP");
}

void read_server_id(struct reader *reader, const struct key *key, const struct value *value, void *owner)
{
	struct server_id *id = key_field(key, owner);
	const char *text = expect_text(reader, key, value);

	id->length = text ? parse_bytes(text, id->bytes, sizeof(id->bytes)) : 0;
	if (text && !id->length)
		blame(reader, value, "%s: expected 1 to %d bytes as pairs of hexadecimal digits, such as ed793a",
		      key->name, QUIC_MOST_SERVER_ID);
}

void write_server_id(struct writer *writer, const struct key *key, const void *owner)
{
	const struct server_id *id = key_value(key, owner);

	write_bytes(writer, id->bytes, id->length);
}

void check_server_id(struct reader *reader, const struct value *value, const struct quic *quic, unsigned length)
{
	if (reader->quic_is_broken)
		return;
	for (uint32_t i = 0; i < quic->config_count; i++)
		if (quic->configs[i].server_id_length == length)
			return;
	if (quic->config_count)
		blame(reader, value, "server_id: this has %u byte%s, and no quic config has that server_id_length",
		      length, length == 1 ? "" : "s");
	else
		blame(reader, value,
		      "server_id is for QUIC-LB; give the service a quic with a config_id, or remove it");
}
