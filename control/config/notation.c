/* Numbers, durations and words. Addresses and listens are in network_notation.c. */
#include "control/config/notation.h"

#include "control/config/suggest.h"
#include "control/config/text.h"

#include <ctype.h>
#include <inttypes.h>

static bool is_digit(char character)
{
	return isdigit((unsigned char)character);
}

bool parse_number(const char *text, uint64_t least, uint64_t most, uint64_t *number, struct failure *failure)
{
	const char *cursor = text;
	unsigned __int128 sum = 0;

	while (is_digit(*cursor) && sum <= most) {
		sum = sum * 10 + (*cursor++ - '0');
		cursor += *cursor == '_' && is_digit(cursor[1]);
	}
	if (cursor == text || *cursor || sum < least || sum > most)
		return failed(failure, "%s is not a whole number from %" PRIu64 " to %" PRIu64, quote(text).text, least,
			      most);
	*number = sum;
	return true;
}

/* The exact value digits / scale. */
struct decimal {
	uint64_t digits;
	uint64_t scale;
};

/* Moves the cursor past a number such as 2 or 2.5, and any spaces after it. */
static bool take_decimal(const char **cursor, struct decimal *decimal)
{
	enum { MAX_DIGITS = 19 };
	unsigned count = 0;
	bool fraction = false;

	*decimal = (struct decimal){.scale = 1};
	for (; is_digit(**cursor) || (**cursor == '.' && !fraction); ++*cursor) {
		if (**cursor == '.') {
			fraction = true;
			continue;
		}
		if (++count > MAX_DIGITS)
			return false;
		decimal->digits = decimal->digits * 10 + (**cursor - '0');
		decimal->scale *= fraction ? 10 : 1;
	}
	*cursor += strspn(*cursor, " ");
	return count;
}

/* Moves the cursor past a unit of time and any spaces after it. Returns its nanoseconds, or 0. */
static uint64_t take_unit(const char **cursor)
{
	static const struct {
		const char *name;
		uint64_t nanoseconds;
	} units[] = {
		/* ms comes before m, which it starts with. */
		{"ns", 1},	    {"us", 1000},	  {"ms", 1000000},	 {"s", 1000000000},
		{"m", 60000000000}, {"h", 3600000000000}, {"d", 86400000000000},
	};

	for (size_t i = 0; i < sizeof(units) / sizeof(*units); i++) {
		const size_t length = strlen(units[i].name);

		if (!strncasecmp(*cursor, units[i].name, length)) {
			*cursor += length + strspn(*cursor + length, " ");
			return units[i].nanoseconds;
		}
	}
	return 0;
}

bool parse_duration(const char *text, uint64_t *nanoseconds, struct failure *failure)
{
	const char *cursor = text;
	unsigned __int128 sum = 0;

	do {
		struct decimal amount;
		const bool has_amount = take_decimal(&cursor, &amount);

		if (has_amount && !*cursor && amount.digits)
			return failed(failure, "%s needs a unit: ms, s, m or h, as in 30s", quote(text).text);

		const uint64_t unit = take_unit(&cursor);

		if (!has_amount || (!unit && *cursor))
			return failed(failure, "%s is not a duration such as 500ms, 2.5s, 15m or 1h30m",
				      quote(text).text);
		sum += ((unsigned __int128)amount.digits * unit + amount.scale - 1) / amount.scale;
		if (sum > INT64_MAX)
			return failed(failure, "%s is too long a duration", quote(text).text);
	} while (*cursor);
	*nanoseconds = sum;
	return true;
}

struct duration_text duration_text(uint64_t seconds)
{
	struct duration_text text = {0};
	char *end = text.text;

	if (seconds >= 3600)
		end += sprintf(end, "%" PRIu64 "h", seconds / 3600);
	if (seconds / 60 % 60)
		end += sprintf(end, "%um", (unsigned)(seconds / 60 % 60));
	if (seconds % 60 || !seconds)
		sprintf(end, "%us", (unsigned)(seconds % 60));
	return text;
}

bool parse_percent(const char *text, uint64_t *hundredths, struct failure *failure)
{
	const char *cursor = text;
	struct decimal amount;

	/* Zero is the same in any unit, so it needs none. */
	if (!take_decimal(&cursor, &amount) || (strcmp(cursor, "%") != 0 && (*cursor || amount.digits)) ||
	    amount.digits / amount.scale > UINT32_MAX)
		return failed(failure, "%s is not a percentage such as 1%% or 0.5%%", quote(text).text);

	const unsigned __int128 scaled = (unsigned __int128)amount.digits * 100;

	if (scaled % amount.scale)
		return failed(failure, "%s is too fine; percentages go in steps of 0.01%%", quote(text).text);
	*hundredths = scaled / amount.scale;
	return true;
}

bool parse_word(const char *text, word_set *words, unsigned *index, struct failure *failure)
{
	for (unsigned i = 0; words(i); i++) {
		if (!strcasecmp(text, words(i))) {
			*index = i;
			return true;
		}
	}

	struct suggestion suggestion = {.typed = text};
	struct word_list all = {0};

	for (unsigned i = 0; words(i); i++) {
		suggestion_offer(&suggestion, words(i));
		word_list_add(&all, words(i));
	}
	if (suggestion.nearest)
		return failed(failure, "%s is not one of %s; did you mean '%s'?", quote(text).text, all.text,
			      suggestion.nearest);
	return failed(failure, "%s is not one of %s", quote(text).text, all.text);
}
