/* The keys allow and deny. Both fill one list of rules. */
#include "control/config/sections/sections.h"
#include "control/memory.h"

enum { MAX_SUMMARY_PREFIXES = 8 };

static uint8_t label_of(const struct key *key)
{
	return strcmp(key->name, "deny") ? ALLOWED : DENIED;
}

void read_clients(struct reader *reader, const struct key *key, const struct value *value, void *owner)
{
	struct filter *filter = key_field(key, owner);
	uint32_t count;
	const struct value *items = value_items(value, &count);

	if (!count || !count_within(reader, &reader->prefix_count, count, MAX_PREFIXES, "prefixes to allow or deny",
				    place_within(&reader->service->value, value->use)))
		return;
	filter->rules = reallocate(filter->rules, filter->rule_count + count, sizeof(*filter->rules));
	for (uint32_t i = 0; i < count; i++) {
		const char *text = expect_text(reader, key, &items[i]);
		struct rule rule = {.label = label_of(key), .item = i};
		struct failure failure;

		if (text && parse_network(text, &rule.address, &rule.length, &failure))
			filter->rules[filter->rule_count++] = rule;
		else if (text)
			blame_notation(reader, key, &items[i], &failure);
	}
}

static const struct value *item_of(const struct given *given, const struct rule *rule)
{
	uint32_t count;

	return &value_items(given_value(given, rule->label == DENIED ? "deny" : "allow"), &count)[rule->item];
}

void check_clients(struct reader *reader, const struct given *given, struct filter *filter)
{
	filter_sort(filter);
	for (uint32_t i = 1; i < filter->rule_count; i++) {
		const struct rule *rule = &filter->rules[i];

		if (rule_same_prefix(rule - 1, rule))
			blame(reader, item_of(given, rule), "deny: %s is in allow too, on line %u; take it out of one",
			      network_text(&rule->address, rule->length).text, item_of(given, rule - 1)->place.line);
	}
	if (!reader->report->found.count)
		filter_flatten(filter, filter_denies_the_rest(filter) ? DENIED : ALLOWED);
}

bool write_only_a_count(struct writer *writer, uint32_t prefixes)
{
	if (writer->purpose != WRITE_TO_SUMMARISE || prefixes <= MAX_SUMMARY_PREFIXES)
		return false;
	writer_number(writer, prefixes);
	writer_add(writer, " prefixes");
	return true;
}

void write_clients(struct writer *writer, const struct key *key, const void *owner)
{
	const struct filter *filter = key_value(key, owner);
	const uint8_t label = label_of(key);
	uint32_t count = 0;

	for (uint32_t i = 0; i < filter->rule_count; i++)
		count += filter->rules[i].label == label;
	if (write_only_a_count(writer, count))
		return;
	for (uint32_t i = 0, written = 0; written < count; i++) {
		const struct rule *rule = &filter->rules[i];

		if (rule->label == label)
			writer_item(writer, network_text(&rule->address, rule->length).text, written++, count);
	}
}
