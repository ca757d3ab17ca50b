#include "control/config/spelling.h"

enum { GROUPS = 8 };

static inline char *spell_digits(char *end, uint64_t number, unsigned base)
{
	for (uint64_t rest = number; rest >= base; rest /= base)
		end++;
	*++end = '\0';

	char *digit = end;

	do
		*--digit = "0123456789abcdef"[number % base];
	while (number /= base);
	return end;
}

char *spell_number(char *end, uint64_t number)
{
	return spell_digits(end, number, 10);
}

static char *spell_ipv4(char *end, const uint8_t *bytes)
{
	for (unsigned i = 0; i < 3; i++)
		end = stpcpy(spell_number(end, bytes[i]), ".");
	return spell_number(end, bytes[3]);
}

/* The first of the longest runs of two or more zero groups becomes "::". */
static char *spell_ipv6(char *end, const uint8_t *bytes)
{
	unsigned groups[GROUPS], gap = GROUPS, gap_length = 1;

	for (unsigned i = 0, run = 0; i < GROUPS; i++) {
		groups[i] = bytes[2 * i] << 8 | bytes[2 * i + 1];
		run = groups[i] ? 0 : run + 1;
		if (run > gap_length) {
			gap = i + 1 - run;
			gap_length = run;
		}
	}
	for (unsigned i = 0; i < GROUPS; i += i == gap ? gap_length : 1) {
		if (i != gap && i && i != gap + gap_length)
			*end++ = ':';
		end = i == gap ? stpcpy(end, "::") : spell_digits(end, groups[i], 16);
	}
	return end;
}

char *spell_address(char *end, const struct address *address)
{
	if (address->family == IPV4)
		return spell_ipv4(end, address->bytes);
	/* The forms that end in an IPv4 address are all in ::/8. */
	return address->bytes[0] ? spell_ipv6(end, address->bytes) : stpcpy(end, address_text(address).text);
}

char *spell_endpoint(char *end, const struct address *address, uint16_t port)
{
	if (address->family == IPV4)
		end = spell_address(end, address);
	else
		end = stpcpy(spell_address(stpcpy(end, "["), address), "]");
	return spell_number(stpcpy(end, ":"), port);
}
