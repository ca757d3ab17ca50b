/* What every row of the key tables must keep to, whoever adds it. */
#include "control/config/sections/sections.h"
#include "tests/unit/testing.h"

static void check_key(const struct key *key)
{
	const bool integer = key->read == read_number || key->read == read_seconds || key->read == read_percent;

	assert_int_equal(strspn(key->name, "abcdefghijklmnopqrstuvwxyz_"), strlen(key->name));
	assert_non_null(key->help);
	assert_non_null(key->read);
	assert_false(key->preset && key->example);
	if (integer || key->read == read_word || key->read == read_boolean)
		assert_in_range(key->size, 1, sizeof(uint64_t));
	if (integer) {
		assert_true(key->least < key->most);
		assert_true(key->size == sizeof(uint64_t) || key->most >> 8 * key->size == 0);
	}
}

static void check_section(const struct section *section)
{
	for (const struct key *key = section->keys; key->name; key++) {
		assert_in_range(key - section->keys, 0, MAX_SECTION_KEYS - 2);
		check_key(key);
		/* Else a running balancer would take a change of it for none, and forget it at a restart. */
		if (section != &top_section)
			assert_non_null(writer_of(key));
		for (const struct key *earlier = section->keys; earlier < key; earlier++)
			assert_string_not_equal(earlier->name, key->name);
		if (key->section)
			check_section(key->section);
	}
}

TEST(every_key_has_help_a_writer_and_a_range_that_fits_its_field)
{
	check_section(&top_section);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_key_has_help_a_writer_and_a_range_that_fits_its_field),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
