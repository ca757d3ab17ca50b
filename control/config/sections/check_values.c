#include "control/config/sections/check_values.h"

#include "control/config/values.h"
#include "control/memory.h"

#include <stdlib.h>

#define HEX_PREFIX "hex:"

static struct duration_text milliseconds_text(uint32_t milliseconds)
{
	struct duration_text text;

	if (milliseconds && milliseconds % 1000 == 0)
		return duration_text(milliseconds / 1000);
	snprintf(text.text, sizeof(text.text), milliseconds ? "%ums" : "%us", milliseconds);
	return text;
}

void read_milliseconds(struct reader *reader, const struct key *key, const struct value *value, void *owner)
{
	const uint64_t millisecond = 1000000;
	uint64_t nanoseconds;

	if (!expect_duration(reader, key, value, &nanoseconds))
		return;
	if (nanoseconds < key->least * millisecond || nanoseconds > key->most * millisecond)
		blame(reader, value, "%s: %s is not a duration from %s to %s", key->name, quote(value->text).text,
		      milliseconds_text(key->least).text, milliseconds_text(key->most).text);
	else
		*(uint32_t *)key_field(key, owner) = (nanoseconds + millisecond - 1) / millisecond;
}

void write_milliseconds(struct writer *writer, const struct key *key, const void *owner)
{
	writer_add(writer, milliseconds_text(*(const uint32_t *)key_value(key, owner)).text);
}

static bool is_hex(const char *text)
{
	return !strncasecmp(text, HEX_PREFIX, strlen(HEX_PREFIX));
}

void read_bytes(struct reader *reader, const struct key *key, const struct value *value, void *owner)
{
	const char *text = expect_text(reader, key, value);
	struct bytes *bytes = key_field(key, owner);

	if (!text)
		return;

	const char *digits = is_hex(text) ? text + strlen(HEX_PREFIX) : NULL;
	const size_t count = digits ? strlen(digits) / 2 : strlen(text);

	if (digits && (strlen(digits) % 2 || digits[strspn(digits, "0123456789abcdefABCDEF")])) {
		blame(reader, value, "%s: after " HEX_PREFIX " come two hexadecimal digits for each byte", key->name);
	} else if (strchr(text, NUL_STAND_IN)) {
		blame(reader, value,
		      "%s: write binary data as " HEX_PREFIX " and two digits for each byte, as in " HEX_PREFIX "0001",
		      key->name);
	} else if (!count || count > MAX_CHECK_BYTES) {
		blame(reader, value, "%s: this has %zu bytes, and must have from 1 to %d", key->name, count,
		      MAX_CHECK_BYTES);
	} else {
		*bytes = (struct bytes){allocate(count + 1, 1), count};
		for (size_t i = 0; i < count; i++)
			bytes->items[i] = digits ? strtoul((char[]){digits[2 * i], digits[2 * i + 1], 0}, NULL, 16)
						 : (uint8_t)text[i];
	}
}

void write_bytes(struct writer *writer, const struct key *key, const void *owner)
{
	const struct bytes *bytes = key_value(key, owner);
	const char *text = (const char *)bytes->items;
	char hex[sizeof(HEX_PREFIX) + 2ul * MAX_CHECK_BYTES] = HEX_PREFIX;

	if (!text)
		return;
	for (size_t i = 0; i < bytes->count; i++)
		snprintf(hex + strlen(HEX_PREFIX) + 2 * i, 3, "%02x", bytes->items[i]);
	writer_scalar(writer, strlen(text) == bytes->count && text_is_printable(text) && !is_hex(text) ? text : hex);
}

static bool parse_statuses(const char *text, uint16_t range[2])
{
	char *end;
	const unsigned long first = strtoul(text, &end, 10), last = *end == '-' ? strtoul(end + 1, &end, 10) : first;

	range[0] = first;
	range[1] = last;
	return !*end && first >= 200 && first <= last && last <= 599;
}

void read_statuses(struct reader *reader, const struct key *key, const struct value *value, void *owner)
{
	struct statuses *statuses = key_field(key, owner);
	uint32_t count;
	const struct value *items = value_items(value, &count);

	if (!count || count > MAX_STATUS_RANGES) {
		blame(reader, value, "%s: give from 1 to %d codes or ranges", key->name, MAX_STATUS_RANGES);
		return;
	}
	for (uint32_t i = 0; i < count; i++) {
		const char *text = expect_text(reader, key, &items[i]);

		if (text && !parse_statuses(text, statuses->ranges[i]))
			blame(reader, &items[i], "%s: %s is not a code from 200 to 599, or a range such as 200-299",
			      key->name, quote(text).text);
	}
}

void write_statuses(struct writer *writer, const struct key *key, const void *owner)
{
	const struct statuses *statuses = key_value(key, owner);
	size_t count = 0;

	while (count < MAX_STATUS_RANGES && statuses->ranges[count][0])
		count++;
	for (size_t i = 0; i < count; i++) {
		const uint16_t *range = statuses->ranges[i];
		char text[16];

		snprintf(text, sizeof(text), range[0] == range[1] ? "%u" : "%u-%u", range[0], range[1]);
		writer_item(writer, text, i, count);
	}
}
