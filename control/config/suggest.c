#include "control/config/suggest.h"

#include <ctype.h>
#include <limits.h>
#include <stdbool.h>
#include <string.h>
#include <sys/param.h>

enum { MAX_LENGTH = 255, MAX_EDITS = 3, SHORTEST_ABBREVIATION = 3 };

static bool same(char a, char b)
{
	return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Insertions, deletions, replacements and swaps of neighbours; UINT_MAX if it takes more than most. */
static unsigned count_edits(const char *a, unsigned a_length, const char *b, unsigned b_length, unsigned most)
{
	unsigned rows[3][MAX_LENGTH + 1];

	for (unsigned i = 0; i <= a_length; i++) {
		unsigned *row = rows[i % 3];
		const unsigned *above = rows[(i + 2) % 3];
		const unsigned *two_above = rows[(i + 1) % 3];
		unsigned least = UINT_MAX;

		for (unsigned j = 0; j <= b_length; j++) {
			unsigned edits = i + j;

			if (i && j)
				edits = MIN(MIN(above[j], row[j - 1]) + 1, above[j - 1] + !same(a[i - 1], b[j - 1]));
			if (i > 1 && j > 1 && same(a[i - 1], b[j - 2]) && same(a[i - 2], b[j - 1]))
				edits = MIN(edits, two_above[j - 2] + 1);
			row[j] = edits;
			least = MIN(least, edits);
		}
		if (least > most)
			return UINT_MAX;
	}
	return rows[a_length % 3][b_length] > most ? UINT_MAX : rows[a_length % 3][b_length];
}

void suggestion_offer(struct suggestion *suggestion, const char *name)
{
	const char *typed = suggestion->typed;
	const unsigned typed_length = strnlen(typed, MAX_LENGTH + 1);
	const unsigned name_length = strnlen(name, MAX_LENGTH + 1);
	const unsigned longer = MAX(typed_length, name_length);

	if (longer > MAX_LENGTH)
		return;

	unsigned distance = count_edits(typed, typed_length, name, name_length, MIN((longer + 1) / 3, MAX_EDITS));

	/* An abbreviation, such as addr, is close too, but any misspelling is closer. */
	if (distance == UINT_MAX && typed_length >= SHORTEST_ABBREVIATION && !strncasecmp(typed, name, typed_length))
		distance = MAX_EDITS + name_length - typed_length;
	if (distance < (suggestion->nearest ? suggestion->distance : UINT_MAX)) {
		suggestion->nearest = name;
		suggestion->distance = distance;
	}
}
