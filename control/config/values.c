#include "control/config/values.h"

#include "control/memory.h"

#include <assert.h>
#include <inttypes.h>

bool is_unquoted_ipv6(const struct value *value)
{
	if (value->count != 1)
		return false;

	const bool list = value->kind == VALUE_LIST;
	const struct value *inner = list ? value->items : &value->entries->key;
	const char *colon = inner->kind == VALUE_TEXT ? strrchr(inner->text, ':') : NULL;

	if (!colon)
		return false;
	return list ? colon != strchr(inner->text, ':') && !strstr(inner->text, "://") : !colon[1];
}

const char *expect_text(struct reader *reader, const struct key *key, const struct value *value)
{
	if (value->kind == VALUE_TEXT)
		return value->text;
	if (value->kind == VALUE_NULL)
		blame(reader, value, "%s needs a value: %s", key->name, key->help);
	else if (is_unquoted_ipv6(value))
		blame(reader, value,
		      "%s: YAML reads this as a %s; put an IPv6 address in quotes, as in \"2001:db8::1\" or "
		      "\"tcp://[2001:db8::1]:80\"",
		      key->name, value->kind == VALUE_LIST ? "list, because of the brackets" : "key");
	else
		blame(reader, value, "%s: expected a single value here, not a %s", key->name,
		      value->kind == VALUE_LIST ? "list" : "mapping");
	return NULL;
}

void blame_notation(struct reader *reader, const struct key *key, const struct value *value,
		    const struct failure *failure)
{
	blame(reader, value, "%s: %s", key->name, failure->text);
}

static bool expect_number(struct reader *reader, const struct key *key, const struct value *value, uint64_t *number)
{
	const char *text = expect_text(reader, key, value);
	struct failure failure;

	if (text && parse_number(text, key->least, key->most, number, &failure))
		return true;
	if (text)
		blame_notation(reader, key, value, &failure);
	return false;
}

bool expect_word(struct reader *reader, const struct key *key, const struct value *value, unsigned *index)
{
	const char *text = expect_text(reader, key, value);
	struct failure failure;

	if (text && parse_word(text, key->words, index, &failure))
		return true;
	if (text)
		blame_notation(reader, key, value, &failure);
	return false;
}

bool expect_unicast(struct reader *reader, const struct key *key, const struct value *value, struct address *address)
{
	const char *text = expect_text(reader, key, value);
	struct failure failure;
	struct address parsed;

	if (!text)
		return false;
	if (!parse_address(text, &parsed, &failure)) {
		blame_notation(reader, key, value, &failure);
		return false;
	}
	if (address_is_group(&parsed) || address_is_unspecified(&parsed)) {
		blame(reader, value, "%s: %s is not a unicast address", key->name, address_text(&parsed).text);
		return false;
	}
	*address = parsed;
	return true;
}

bool check_name(struct reader *reader, const struct value *name)
{
	if (!*name->text)
		blame(reader, name, "a name cannot be empty");
	else if (strlen(name->text) > MAX_NAME_BYTES)
		blame(reader, name, "the name %s is over the limit of %d bytes", quote(name->text).text,
		      MAX_NAME_BYTES);
	else if (!text_is_printable(name->text))
		blame(reader, name, "the name %s has a control character in it", quote(name->text).text);
	else
		return true;
	return false;
}

static void store(const struct key *key, void *owner, uint64_t number)
{
	static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the low bytes come first");
	memcpy(key_field(key, owner), &number, key->size);
}

void read_number(struct reader *reader, const struct key *key, const struct value *value, void *owner)
{
	uint64_t number;

	if (expect_number(reader, key, value, &number))
		store(key, owner, number);
}

void read_optional_number(struct reader *reader, const struct key *key, const struct value *value, void *owner)
{
	read_number(reader, key, value, owner);
}

bool expect_duration(struct reader *reader, const struct key *key, const struct value *value, uint64_t *nanoseconds)
{
	const char *text = expect_text(reader, key, value);
	struct failure failure;
	const bool parsed = text && parse_duration(text, nanoseconds, &failure);

	if (text && !parsed)
		blame_notation(reader, key, value, &failure);
	return parsed;
}

void read_seconds(struct reader *reader, const struct key *key, const struct value *value, void *owner)
{
	const uint64_t second = 1000000000;
	uint64_t nanoseconds;

	if (!expect_duration(reader, key, value, &nanoseconds))
		return;
	if (!nanoseconds || nanoseconds > key->most * second)
		blame(reader, value, "%s: %s is not a duration from 1s to %gh", key->name, quote(value->text).text,
		      (double)key->most / 3600);
	else
		store(key, owner, (nanoseconds + second - 1) / second);
}

void read_seconds_or_none(struct reader *reader, const struct key *key, const struct value *value, void *owner)
{
	if (value->kind != VALUE_TEXT || strcasecmp(value->text, "none") != 0)
		read_seconds(reader, key, value, owner);
}

void read_percent(struct reader *reader, const struct key *key, const struct value *value, void *owner)
{
	const char *text = expect_text(reader, key, value);
	struct failure failure;
	uint64_t hundredths;

	if (!text)
		return;
	if (!parse_percent(text, &hundredths, &failure))
		blame_notation(reader, key, value, &failure);
	else if (hundredths < key->least || hundredths > key->most)
		blame(reader, value, "%s: %s is not from %" PRIu64 "%% to %" PRIu64 "%%", key->name, quote(text).text,
		      key->least / 100, key->most / 100);
	else
		store(key, owner, hundredths);
}

void read_word(struct reader *reader, const struct key *key, const struct value *value, void *owner)
{
	unsigned index;

	if (expect_word(reader, key, value, &index))
		store(key, owner, index);
}

const char *boolean_word(unsigned index)
{
	return (const char *const[]){"true", "false", "yes", "no", "on", "off", NULL}[index];
}

void read_boolean(struct reader *reader, const struct key *key, const struct value *value, void *owner)
{
	const struct key with_words = {.name = key->name, .help = key->help, .words = boolean_word};
	unsigned index;

	if (expect_word(reader, &with_words, value, &index))
		store(key, owner, index % 2 == 0);
}

void read_name(struct reader *reader, const struct key *key, const struct value *value, void *owner)
{
	if (expect_text(reader, key, value) && check_name(reader, value))
		*(char **)key_field(key, owner) = copy_text(value->text);
}

void read_mac(struct reader *reader, const struct key *key, const struct value *value, void *owner)
{
	const char *text = expect_text(reader, key, value);
	struct failure failure;

	if (text && !parse_mac(text, key_field(key, owner), &failure))
		blame_notation(reader, key, value, &failure);
}

void read_section(struct reader *reader, const struct key *key, const struct value *value, void *owner)
{
	struct given given;

	read_mapping(reader, key->section, value, key_field(key, owner), &given);
}
