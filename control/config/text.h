/* Users' text: what counts as printable, and how a message quotes it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Whether all of it is well-formed UTF-8 with no control character (C0, DEL or C1). */
bool text_is_printable(const char *text);

/* How many characters UTF-8 text has. */
size_t text_characters(const char *text);

enum { MAX_QUOTED_BYTES = 64 };

struct quoted {
	char text[MAX_QUOTED_BYTES + sizeof("'...'")];
};

/* In single quotes, clipped between two characters, and with ? for each byte that is not printable. */
struct quoted quote(const char *text);

/* A copy for free(), with ? for each byte that is not printable. Line ends stay. */
char *printable_copy(const char *text);

/* Words with commas between them, for a message. Empty when zeroed. */
struct word_list {
	char text[512];
};

void word_list_add(struct word_list *list, const char *word);
