#include "control/config/reader.h"

#include "dataplane/contract/failure.h"

static bool holds_hash_key(const struct reader *reader, const char *text)
{
	return reader->hash_key && memmem(text, strlen(text), reader->hash_key, reader->hash_key_length);
}

/* Such as hash_key=..., which YAML takes for one piece of text. */
static bool holds_hash_key_line(const char *text)
{
	static const char *const spellings[] = {"hash_key", "hash-key", "hash key", "hashkey"};

	for (size_t i = 0; i < sizeof(spellings) / sizeof(*spellings); i++) {
		const char *found = strcasestr(text, spellings[i]);
		const char *rest = found ? found + strlen(spellings[i]) : "";

		if (strpbrk(rest, ":= \t") || strlen(rest) >= MIN_KEY_CHARACTERS)
			return true;
	}
	return false;
}

void blame(struct reader *reader, const struct value *value, const char *format, ...)
{
	const char *text = value->kind == VALUE_TEXT ? value->text : "";
	struct failure cause;
	va_list arguments;

	if (value->kind == VALUE_BROKEN)
		return;
	va_start(arguments, format);
	vsnprintf(cause.text, sizeof(cause.text), format, arguments);
	va_end(arguments);
	if (holds_hash_key_line(text)) {
		reader->hash_key_astray = true;
		report_add(reader->report, value->place,
			   "write 'hash_key: TEXT' or 'hash_key_file: PATH' on a line of its own, not indented, with a "
			   "space after the colon");
	} else if (holds_hash_key(reader, text)) {
		report_add(reader->report, value->place, "the text of hash_key does not belong here");
	} else {
		report_add(reader->report, value->place, "%s", cause.text);
	}
}

struct quoted shown(const struct reader *reader, const char *text)
{
	enum { TOO_LONG = 1024 };

	return quote(strnlen(text, TOO_LONG) == TOO_LONG || holds_hash_key(reader, text) || holds_hash_key_line(text)
			     ? "..."
			     : text);
}

bool count_within(struct reader *reader, uint32_t *total, uint32_t more, uint32_t most, const char *things,
		  struct place place)
{
	if (*total <= most && *total + more > most)
		report_add(reader->report, place, "this takes the file over the limit of %u %s in all", most, things);
	*total += more;
	return *total <= most;
}
