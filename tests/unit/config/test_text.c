#include "control/config/registry.h"
#include "control/config/suggest.h"
#include "control/config/text.h"
#include "tests/unit/testing.h"

#include <string.h>

TEST(printable_text_is_well_formed_and_has_no_control_character)
{
	static const char *const printable[] = {"", " ~", "\xc2\xa0", "naïve", "東京", "\xf4\x8f\xbf\xbf"};
	static const char *const others[] = {
		"a\tb",	    "\x1b[0m",	    "\x7f",	    "\xc2\x80",	    "\xc2\x9f",		"\x80", "\xe6\x9d",
		"\xc0\xaf", "\xe0\x80\xaf", "\xed\xa0\x80", "caf\xe9 noir", "\xf4\x90\x80\x80", "\xff",
	};

	for (size_t i = 0; i < COUNT(printable); i++)
		assert_true(text_is_printable(printable[i]));
	for (size_t i = 0; i < COUNT(others); i++)
		assert_false(text_is_printable(others[i]));
}

TEST(a_quotation_hides_what_is_not_printable)
{
	assert_string_equal(quote("é\n\xc2\x9b\xffz").text, "'é????z'");
}

TEST(a_quotation_is_clipped_between_characters)
{
	char text[MAX_QUOTED_BYTES + 8] = "";

	memset(text, 'a', MAX_QUOTED_BYTES);
	assert_string_equal(quote(text).text + MAX_QUOTED_BYTES, "a'");
	stpcpy(text + MAX_QUOTED_BYTES - 1, "東");
	assert_string_equal(quote(text).text + MAX_QUOTED_BYTES - 1, "a...'");
}

static const char *nearest(const char *typed)
{
	static const char *const names[] = {"slack", "track",	       "address", "table_size",
					    "tcp",   "maglev-classic", "maglev"};
	struct suggestion suggestion = {.typed = typed};

	for (size_t i = 0; i < COUNT(names); i++)
		suggestion_offer(&suggestion, names[i]);
	return suggestion.nearest ? suggestion.nearest : "none";
}

TEST(the_nearest_close_name_is_suggested)
{
	assert_string_equal(nearest("trakc"), "track");
	assert_string_equal(nearest("adres"), "address");
	assert_string_equal(nearest("TableSize"), "table_size");
	assert_string_equal(nearest("tpc"), "tcp");
	assert_string_equal(nearest("addr"), "address");
	assert_string_equal(nearest("mag"), "maglev");
}

TEST(nothing_is_suggested_for_a_distant_name)
{
	char long_name[1000] = "";

	assert_string_equal(nearest(""), "none");
	assert_string_equal(nearest("udp"), "none");
	assert_string_equal(nearest("check"), "none");
	assert_string_equal(nearest(memset(long_name, 'a', sizeof(long_name) - 1)), "none");
}

TEST(a_registry_keeps_one_record_for_each_name)
{
	struct registry registry = {0};

	*(int *)registry_enter(&registry, "a\0b", 3, sizeof(int)) = 7;
	assert_int_equal(*(int *)registry_enter(&registry, "a\0c", 3, sizeof(int)), 0);
	assert_int_equal(*(int *)registry_enter(&registry, "a\0b", 2, sizeof(int)), 0);
	assert_int_equal(*(int *)registry_enter(&registry, "a\0b", 3, sizeof(int)), 7);
	registry_free(&registry);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(printable_text_is_well_formed_and_has_no_control_character),
		cmocka_unit_test(a_quotation_hides_what_is_not_printable),
		cmocka_unit_test(a_quotation_is_clipped_between_characters),
		cmocka_unit_test(the_nearest_close_name_is_suggested),
		cmocka_unit_test(nothing_is_suggested_for_a_distant_name),
		cmocka_unit_test(a_registry_keeps_one_record_for_each_name),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
