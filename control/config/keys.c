#include "control/config/keys.h"

#include "control/config/suggest.h"

#include <assert.h>
#include <ctype.h>

/* The index of the key with this name, or of the row that ends the table. */
static unsigned find_key(const struct section *section, const char *name)
{
	unsigned i = 0;

	/* Nearly always the first letter tells, and a large file asks this millions of times. */
	while (section->keys[i].name && (*section->keys[i].name != tolower((unsigned char)*name) ||
					 strcasecmp(section->keys[i].name, name) != 0))
		i++;
	assert(i < MAX_SECTION_KEYS);
	return i;
}

const struct value *given_value(const struct given *given, const char *name)
{
	const struct entry *entry = given->entries[find_key(given->section, name)];

	return entry ? &entry->value : NULL;
}

bool given_lacks(const struct given *given, const char *name)
{
	const unsigned index = find_key(given->section, name);

	return !given->entries[index] && !given->misspelt[index] && !given->mapping->incomplete;
}

/* Returns whether it is one. */
static bool note_known_key(struct reader *reader, struct given *given, const struct entry *entry)
{
	const unsigned index = find_key(given->section, entry->key.text);
	const struct entry *first = given->entries[index];

	if (!given->section->keys[index].name)
		return false;
	if (!first)
		given->entries[index] = entry;
	else if (entry_repeats(entry, first))
		blame(reader, &entry->key, "the key '%s' is repeated; it is first given on line %u",
		      given->section->keys[index].name, first->key.place.line);
	return true;
}

static void refuse_unknown_key(struct reader *reader, struct given *given, const struct value *key)
{
	const struct section *section = given->section;
	struct suggestion suggestion = {.typed = key->text};
	struct word_list all = {0};

	for (const struct slip *slip = section->slips; slip && slip->name; slip++) {
		if (!strcasecmp(slip->name, key->text)) {
			blame(reader, key, "unknown key '%s'; %s", slip->name, slip->hint);
			return;
		}
	}
	for (const struct key *known = section->keys; known->name; known++) {
		suggestion_offer(&suggestion, known->name);
		word_list_add(&all, known->name);
	}

	/* While the hash key is missing, any text that is long enough may be it. */
	const bool safe = reader->hash_key || suggestion.nearest || strlen(key->text) < MIN_KEY_CHARACTERS;
	const struct quoted typed = quote(safe ? key->text : "...");

	if (suggestion.nearest) {
		given->misspelt[find_key(section, suggestion.nearest)] = true;
		blame(reader, key, "unknown key %s; did you mean '%s'?", typed.text, suggestion.nearest);
	} else {
		blame(reader, key, "unknown key %s; the keys of %s are %s", typed.text, section->noun, all.text);
	}
}

static void read_preset(struct reader *reader, const struct key *key, void *owner)
{
	const struct value preset = {.kind = *key->preset ? VALUE_TEXT : VALUE_NULL, .text = (char *)key->preset};

	key->read(reader, key, &preset, owner);
}

/* The name that a mapping is written under, or else what kind of thing it is. */
static struct quoted subject(const struct reader *reader, const struct given *given)
{
	struct quoted noun;

	if (given->mapping->label)
		return shown(reader, given->mapping->label);
	snprintf(noun.text, sizeof(noun.text), "%s", given->section->noun);
	return noun;
}

void read_mapping(struct reader *reader, const struct section *section, const struct value *mapping, void *owner,
		  struct given *given)
{
	uint32_t known = 0;

	*given = (struct given){section, mapping};
	if (mapping->kind != VALUE_MAPPING && mapping->kind != VALUE_NULL) {
		blame(reader, mapping, "expected the keys of %s here, such as '%s: ...', not %s", section->noun,
		      section->keys[0].name, mapping->kind == VALUE_LIST ? "a list" : "a single value");
		return;
	}
	for (uint32_t i = 0; i < mapping->count; i++)
		known += value_is_scalar(&mapping->entries[i].key) &&
			 note_known_key(reader, given, &mapping->entries[i]);
	for (unsigned i = 0; section->keys[i].name; i++) {
		if (given->entries[i])
			section->keys[i].read(reader, &section->keys[i], &given->entries[i]->value, owner);
		else if (section->keys[i].preset)
			read_preset(reader, &section->keys[i], owner);
	}
	/* Unknown keys are quoted, so they wait until the hash key has been read. */
	for (uint32_t i = 0; known < mapping->count && i < mapping->count && !report_is_full(reader->report); i++) {
		const struct value *key = &mapping->entries[i].key;

		if (!value_is_scalar(key))
			blame(reader, key, "a key is a word, not a list or a mapping");
		else if (!section->keys[find_key(section, key->text)].name)
			refuse_unknown_key(reader, given, key);
	}
	for (const struct key *key = section->keys; key->name; key++)
		if (key->example && given_lacks(given, key->name))
			blame(reader, mapping, "%s is missing the key '%s', as in %s: %s", subject(reader, given).text,
			      key->name, key->name, key->example);
	if (section->check)
		section->check(reader, given, owner);
}
