/* Keys as data. A section is a table of the keys of one mapping, and each key says what it is for, how its value is
 * read and written, and where it goes. Unknown, misspelt, repeated and missing keys are all found here, from the
 * tables.
 *
 * To add a key, add a field to config.h and a row to its section. A field that could not be read stays zero, which is
 * how a section's check knows to leave it alone: one mistake gets one message. */
#pragma once

#include "control/config/notation.h"
#include "control/config/patterns.h"
#include "control/config/reader.h"

struct key;
struct writer;

/* Reads value into owner, the struct that the key's section fills, or reports why not. */
typedef void key_reader(struct reader *reader, const struct key *key, const struct value *value, void *owner);

/* Writes the key's value, as its reader takes it. Where it writes nothing, the key is left out. */
typedef void key_writer(struct writer *writer, const struct key *key, const void *owner);

struct key {
	const char *name;
	const char *help;
	key_reader *read;
	size_t offset; /* set by FIELD() */
	size_t size;
	const char *preset;  /* the default, as it would be written; "" is a null */
	const char *example; /* only for a key that must be given: what to write */
	uint64_t least;	     /* the range of an amount, in the unit of its field */
	uint64_t most;
	word_set *words;
	const struct section *section; /* of the value, or of each of its items */
	key_writer *write;	       /* only with a reader that is not from values.h */
	bool needs_restart;	       /* a running balancer cannot take another value */
	const char *lasting_value;     /* or only not change to or from this one */
	/* For the schema and the man page, and only with a reader that is not from values.h. */
	const char *pattern; /* of one value, from patterns.h; NULL for any text */
	bool several;	     /* it takes one value or a list */
};

#define FIELD(owner, member) .offset = offsetof(owner, member), .size = sizeof(__typeof__(((owner *)NULL)->member))

/* A key that is not ours but that people try, and what to tell them. */
struct slip {
	const char *name;
	const char *hint;
};

enum { MAX_SECTION_KEYS = 48 };

/* Which of a section's keys a mapping has. */
struct given {
	const struct section *section;
	const struct value *mapping;
	const struct entry *entries[MAX_SECTION_KEYS];
	bool misspelt[MAX_SECTION_KEYS];
};

struct section {
	const char *noun;	/* as in "a key of the node" */
	const struct key *keys; /* read in this order; one with no name ends them */
	const struct slip *slips;
	/* For rules that span keys. It runs after they are all read. */
	void (*check)(struct reader *reader, const struct given *given, void *owner);
};

/* Fills owner from a mapping; a null is an empty one. Afterwards given says where each key was. */
void read_mapping(struct reader *reader, const struct section *section, const struct value *mapping, void *owner,
		  struct given *given);

/* The value of the key with this name, or NULL. */
const struct value *given_value(const struct given *given, const char *name);

/* Whether the key is absent, and not just misspelt or lost to a mistake that has been reported. */
bool given_lacks(const struct given *given, const char *name);

static inline void *key_field(const struct key *key, void *owner)
{
	return (char *)owner + key->offset;
}
