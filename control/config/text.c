#include "control/config/text.h"

#include "control/memory.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>

static bool is_continuation(char byte)
{
	return (byte & 0xc0) == 0x80;
}

/* The bytes of the printable character that text starts with, or 0. mbrtowc() would depend on the locale. */
static unsigned printable_size(const char *text)
{
	static const uint32_t least[] = {[2] = 0xa0, [3] = 0x800, [4] = 0x10000};
	const uint8_t first = *text;

	if (first < 0xc0 || first >= 0xf8)
		return first >= ' ' && first < 0x7f;

	const unsigned size = first < 0xe0 ? 2 : first < 0xf0 ? 3 : 4;
	uint32_t code = first & 0x7f >> size;

	for (unsigned i = 1; i < size; i++) {
		if (!is_continuation(text[i]))
			return 0;
		code = code << 6 | (text[i] & 0x3f);
	}
	return code < least[size] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff) ? 0 : size;
}

bool text_is_printable(const char *text)
{
	for (unsigned size; (size = printable_size(text));)
		text += size;
	return !*text;
}

size_t text_characters(const char *text)
{
	size_t count = 0;

	for (; *text; text++)
		count += !is_continuation(*text);
	return count;
}

struct quoted quote(const char *text)
{
	struct quoted quoted = {"'"};
	size_t length = 0;

	while (text[length]) {
		const unsigned printable = printable_size(text + length);
		const unsigned size = printable ? printable : 1;

		if (length + size > MAX_QUOTED_BYTES)
			break;
		memcpy(quoted.text + 1 + length, printable ? text + length : "?", size);
		length += size;
	}
	stpcpy(quoted.text + 1 + length, text[length] ? "...'" : "'");
	return quoted;
}

char *printable_copy(const char *text)
{
	char *copy = copy_text(text);

	for (char *rest = copy; *rest; rest += printable_size(rest) ? printable_size(rest) : 1)
		if (!printable_size(rest) && *rest != '\n')
			*rest = '?';
	return copy;
}

void word_list_add(struct word_list *list, const char *word)
{
	const size_t length = strlen(list->text);

	snprintf(list->text + length, sizeof(list->text) - length, "%s%s", length ? ", " : "", word);
}
