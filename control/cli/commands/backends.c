#include "control/cli/client.h"
#include "control/config/notation.h"
#include "control/config/text.h"

#include <stdlib.h>
#include <sys/param.h>
#include <time.h>

static void explain_health(struct word_list *why, const json_t *backend)
{
	static const char *const factors[][2] = {
		{"health", "health"}, {"load", "its agent's"}, {"slow_start", "slow start"}};
	const json_t *percentages = json_object_get(backend, "factors"),
		     *failure = json_object_get(backend, "last_failure");
	const bool down = !strcmp(text_field(backend, "state"), "down");
	char text[256];

	if (flag_field(backend, "backup"))
		word_list_add(why, "a backup");
	if (json_object_get(backend, "agent_state"))
		word_list_add(why, "by its agent");
	for (size_t i = 0; percentages && i < sizeof(factors) / sizeof(*factors); i++) {
		const uint64_t percent = number_field(percentages, factors[i][0]);

		snprintf(text, sizeof(text), "%s %lu%%", factors[i][1], percent);
		if (percent != 100 && (percent || i))
			word_list_add(why, text);
	}
	if (*text_field(backend, "reason"))
		word_list_add(why, text_field(backend, "reason"));
	if (!failure)
		return;

	const struct duration_text age = duration_text(MAX(time(NULL) - (time_t)number_field(failure, "since"), 1));

	if (down && !strcmp(text_field(failure, "cause"), text_field(backend, "reason")))
		snprintf(text, sizeof(text), "for %s", age.text);
	else
		snprintf(text, sizeof(text), "last failed %s ago (%s)", age.text, text_field(failure, "cause"));
	word_list_add(why, text);
}

static struct word_list explain(const json_t *backend)
{
	const json_t *word = json_object_get(backend, "operator"), *configured = json_object_get(backend, "configured");
	struct word_list why = {0};
	struct short_text text;

	if (json_object_get(word, "state"))
		word_list_add(&why, "by the operator");
	if (json_object_get(word, "weight")) {
		snprintf(text.text, sizeof(text.text), "the operator's weight in place of %lu",
			 number_field(configured, "weight"));
		word_list_add(&why, text.text);
	}
	if (json_object_get(backend, "drain_seconds")) {
		const uint64_t seconds = number_field(backend, "drain_seconds");

		snprintf(text.text, sizeof(text.text), "its flows move in %s", duration_text(seconds).text);
		word_list_add(&why, seconds ? text.text : "past its drain_timeout");
	}
	if (flag_field(backend, "overloaded"))
		word_list_add(&why, "at max_load");
	explain_health(&why, backend);
	return why;
}

static void add_service(struct grid *grid, const char *service, json_t *backends)
{
	const char **names = keys_in_order(backends);

	for (const char **name = names; *name; name++) {
		const json_t *backend = json_object_get(backends, *name);

		grid_add(grid, "%s", service);
		grid_add(grid, "%s", *name);
		grid_add(grid, "%s", text_field(backend, "address"));
		grid_add(grid, "%s", text_field(backend, "state"));
		grid_add(grid, "%lu", number_field(backend, "weight"));
		grid_add(grid, "%lu", number_field(backend, "effective_weight"));
		grid_add(grid, "%s", counter_field(backend, "flows").text);
		grid_add(grid, "%s", counter_field(backend, "packets").text);
		grid_add(grid, "%s", explain(backend).text);
	}
	free(names);
}

static void print_backends(json_t *answer)
{
	struct grid grid = grid_start((const char *const[]){"SERVICE", "BACKEND", "ADDRESS", "STATE", ">WEIGHT",
							    ">EFFECTIVE", ">FLOWS", ">PACKETS", "", NULL});
	const char **services = keys_in_order(answer);

	for (const char **service = services; *service; service++)
		add_service(&grid, *service, json_object_get(answer, *service));
	grid_print(&grid, stdout, 0);
	free(services);
}

static int run(const struct invocation *invocation)
{
	json_t *arguments = json_pack("{so*}", "service", json_operand(invocation, 0));

	return show_answer(invocation, ask_daemon(invocation, "backends", arguments, QUESTION_PATIENCE),
			   print_backends);
}

const struct command backends_command = {
	.name = "backends",
	.operands = "[SERVICE]",
	.most_operands = 1,
	.summary = "list the backends: each one's state and why, its weight and its traffic",
	.examples = "halbach backends\n"
		    "halbach backends web --json\n",
	.options = {&socket_option, &json_option},
	.run = run,
};
