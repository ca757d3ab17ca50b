/* The kinds of value that keys of any section can have. */
#pragma once

#include "control/config/keys.h"

enum { MAX_NAME_BYTES = 255 };

/* Readers for the tables. The first seven fill an integer field of any size. */
key_reader read_number;		 /* from least to most */
key_reader read_optional_number; /* the same, with no default: 0 stands for a key that is not given */
key_reader read_seconds;	 /* a duration, rounded up, from one second to most */
key_reader read_seconds_or_none; /* the same, or 0 for none */
key_reader read_percent;	 /* in hundredths, from least to most */
key_reader read_word;		 /* the index of one of words */
key_reader read_boolean;
key_reader read_name;	 /* a char *, which the config owns */
key_reader read_mac;	 /* a struct ether_addr */
key_reader read_section; /* a struct, filled by section */

/* Parts for readers of other kinds. Each reports what it refuses, under the name of the key. */
const char *expect_text(struct reader *reader, const struct key *key, const struct value *value);
bool expect_duration(struct reader *reader, const struct key *key, const struct value *value, uint64_t *nanoseconds);
bool expect_word(struct reader *reader, const struct key *key, const struct value *value, unsigned *index);
bool expect_unicast(struct reader *reader, const struct key *key, const struct value *value, struct address *address);

/* The words of a switch. Those at even places mean on. */
word_set boolean_word;

/* Whether a scalar can name a service or a backend. */
bool check_name(struct reader *reader, const struct value *name);

/* Reports what a function of notation.h refused. */
void blame_notation(struct reader *reader, const struct key *key, const struct value *value,
		    const struct failure *failure);

/* Whether YAML has made a list of [2001:db8::1], or a mapping of 2001:db8::. */
bool is_unquoted_ipv6(const struct value *value);
