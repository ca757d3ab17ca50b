/* HAProxy's agent protocol. */
#include "control/health/agent.h"
#include "control/health/health_file.h"
#include "tests/unit/testing.h"

static struct agent_report hearing(const char *line)
{
	struct agent_report report = {0};

	agent_report_note(&report, line, 1000);
	return report;
}

TEST(a_percentage_is_coarse_and_bounded)
{
	static const struct {
		const char *line;
		uint16_t load;
	} cases[] = {{"75%", 75}, {"0%", 0},	 {"3%", 3},	  {"72%", 70},
		     {"73%", 75}, {"150%", 150}, {"10% 20%", 20}, {"99999999999999999999999%", 1000}};

	for (size_t i = 0; i < COUNT(cases); i++) {
		assert_true(hearing(cases[i].line).gives_load);
		assert_int_equal(hearing(cases[i].line).load, cases[i].load);
	}
}

TEST(unknown_words_and_comments_are_ignored)
{
	static const char *const lines[] = {
		"", "%", "75", "-5%", "7.5%", "downy drained", "maxconn:30", "#down 5% maint"};

	for (size_t i = 0; i < COUNT(lines); i++) {
		const struct agent_report report = hearing(lines[i]);

		assert_false(report.gives_load || report.down || report.state != BACKEND_UP);
	}
}

TEST(words_come_in_any_case_and_with_any_separator)
{
	const struct agent_report report = hearing("x\tDRAIN,, 50%,Stopped # for  repairs");

	assert_int_equal(report.state, BACKEND_DRAINING);
	assert_int_equal(report.load, 50);
	assert_string_equal(report.last_failure.cause.text, "its agent says Stopped: for  repairs");
	assert_true(report.down && hearing("down").down && hearing("fail#why").down);
	assert_int_equal(hearing("maint").state, BACKEND_DISABLED);
}

TEST(a_word_stands_until_one_of_its_kind_replaces_it)
{
	struct agent_report report = hearing("drain 50% down");

	assert_false(agent_report_note(&report, "drain down", 2000));
	agent_report_note(&report, NULL, 3000);
	assert_true(report.down && report.load == 50 && report.state == BACKEND_DRAINING);
	assert_true(agent_report_note(&report, "up", 4000));
	assert_true(!report.down && report.load == 50 && report.state == BACKEND_DRAINING);
	assert_int_equal(report.draining_since, 1000);
	assert_true(agent_report_note(&report, "ready", 5000));
	assert_true(report.state == BACKEND_UP && !report.draining_since);
}

TEST(any_line_leaves_a_printable_cause)
{
	static const char *const pieces[] = {"down", "#", " ", ",", "%", "9", "\x1b", "\xff", "up", "\t"};

	for (int turn = 0; turn < 2000; turn++) {
		char line[256], *end = line;

		for (int i = 0; i < 60; i++)
			end = stpcpy(end, pieces[random_below(COUNT(pieces))]);

		const struct agent_report report = hearing(line);

		assert_in_range(report.load, 0, MAX_LOAD);
		for (const char *letter = report.last_failure.cause.text; *letter; letter++)
			assert_in_range(*letter, ' ', '~');
	}
}

TEST(a_stored_report_that_no_agent_could_have_given_is_forgotten)
{
	const struct agent_report reports[] = {{.load = 50},
					       {.load = MAX_LOAD + 1},
					       {.state = BACKEND_DISABLED + 1},
					       {.draining_since = INT64_MAX},
					       {.last_failure.cause = {"\33[2J"}}};

	for (size_t i = 0; i < COUNT(reports); i++) {
		struct health_entry entry = {7, true, .report = reports[i]};

		health_entry_vet(&entry, ENTRY_REPORT);
		assert_int_equal(entry.known, i == 0);
		assert_int_equal(entry.key, 7);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_percentage_is_coarse_and_bounded),
		cmocka_unit_test(unknown_words_and_comments_are_ignored),
		cmocka_unit_test(words_come_in_any_case_and_with_any_separator),
		cmocka_unit_test(a_word_stands_until_one_of_its_kind_replaces_it),
		cmocka_unit_test(any_line_leaves_a_printable_cause),
		cmocka_unit_test(a_stored_report_that_no_agent_could_have_given_is_forgotten),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
