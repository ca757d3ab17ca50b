/* The hash key, inline or from a file. No message here quotes the key, nor the name of its file, which is the key
 * itself when it has been put under the wrong one of the two. */
#include "control/config/file.h"
#include "control/config/sections/sections.h"
#include "control/memory.h"
#include "dataplane/contract/flow.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>

/* Editors add a byte order mark and blank space unseen, and balancers whose keys differ by them would disagree. */
static void take_key(struct reader *reader, const struct key *key, const struct value *value, const char *text,
		     size_t length)
{
	const char *end = text + length;

	if (!strncmp(text, "\xef\xbb\xbf", 3))
		text += 3;
	while (text < end && isspace((unsigned char)*text))
		text++;
	while (text < end && isspace((unsigned char)end[-1]))
		end--;

	char *trimmed = format_text("%.*s", (int)(end - text), text);

	if (text + strlen(trimmed) != end || !text_is_printable(trimmed)) {
		report_add(reader->report, value->place,
			   "%s: the key must be one line of UTF-8 text, with no control characters", key->name);
	} else if (strstr(trimmed, "\u00a0")) {
		report_add(reader->report, value->place,
			   "%s: the key has a no-break space, as text copied from a page may; type a plain one",
			   key->name);
	} else if (text_characters(trimmed) < MIN_KEY_CHARACTERS) {
		report_add(reader->report, value->place,
			   "%s: the key is too short; it needs at least %d characters, and 'halbach init' makes one",
			   key->name, MIN_KEY_CHARACTERS);
	} else if (!reader->hash_key) {
		reader->hash_key = trimmed;
		reader->hash_key_length = end - text;
		reader->config->seed = seed_from_key(trimmed, reader->hash_key_length);
		return;
	}
	free(trimmed);
}

void read_hash_key(struct reader *reader, const struct key *key, const struct value *value, void *owner)
{
	const char *text = expect_text(reader, key, value);

	(void)owner;
	if (text)
		take_key(reader, key, value, text, strlen(text));
}

void read_hash_key_file(struct reader *reader, const struct key *key, const struct value *value, void *owner)
{
	const char *name = expect_text(reader, key, value);

	(void)owner;
	if (!name)
		return;

	char *path = path_beside(reader->path, name);
	size_t length;
	char *text = file_read(path, MAX_KEY_FILE_BYTES, &length);

	if (text)
		take_key(reader, key, value, text, length);
	else
		report_add(reader->report, value->place, "%s: cannot read this file: %s%s", key->name, strerror(errno),
			   errno == ENOENT && *name != '/' ? "; a relative path starts in the configuration's folder"
							   : "");
	free(text);
	reader->config->hash_key_file = path;
}
