#include "control/cli/commands.h"
#include "control/cli/output.h"
#include "control/snapshot/answers.h"
#include "control/snapshot/offline.h"

#include <stdlib.h>

static const struct command_option slots_option = {"slots", 0, NULL, "print each slot's backend, one a line"};

static void print_shares(const char *service, json_t *answer)
{
	json_t *backends = json_object_get(answer, "backends");
	const uint64_t size = number_field(answer, "size"), most = greatest_field(backends, "slots");
	struct grid grid =
		grid_start((const char *const[]){"BACKEND", "ADDRESS", ">WEIGHT", ">SLOTS", "  SHARE", NULL});
	const char **names = keys_in_order(backends);

	printf("%s: %s, %s, fingerprint %s\n", service, text_field(answer, "scheduler"), counted(size, "slot").text,
	       text_field(answer, "fingerprint"));
	for (const char **name = names; *name; name++) {
		const json_t *backend = json_object_get(backends, *name);

		grid_add(&grid, "%s", *name);
		grid_add(&grid, "%s", text_field(backend, "address"));
		grid_add(&grid, "%u", (unsigned)number_field(backend, "effective_weight"));
		grid_add(&grid, "%s", with_commas(number_field(backend, "slots")).text);
		grid_add(&grid, "%s", share_bar(number_field(backend, "slots"), size, most).text);
	}
	grid_print(&grid, stdout, 2);
	if (!most)
		puts("No backend takes new flows, so they are dropped as no_backend.");
	free(names);
}

static int print_answer(const struct invocation *invocation, json_t *answer)
{
	const json_t *slots = json_object_get(answer, "slots");

	if (option_value(invocation, &json_option))
		print_json(json_incref(answer));
	else if (!slots)
		print_shares(invocation->operands[0], answer);
	else if (!json_array_size(slots))
		return refuse("%s has no table: no backend takes new flows", invocation->operands[0]);
	else
		for (size_t slot = 0; slot < json_array_size(slots); slot++)
			puts(json_string_value(json_array_get(slots, slot)));
	return EXIT_SUCCESS;
}

static int run(const struct invocation *invocation)
{
	struct failure failure;
	struct config *config;
	int status = load_config_option(invocation, &config);

	if (status)
		return status;
	const struct service *service = require_service(config, invocation->operands[0], &failure);
	if (service) {
		struct situation situation = offline_situation(config);
		json_t *answer = answer_table(&situation, service, option_value(invocation, &slots_option));

		status = print_answer(invocation, answer);
		json_decref(answer);
		offline_situation_free(&situation);
	} else {
		status = refuse("%s", failure.text);
	}
	config_free(config);
	return status;
}

const struct command table_command = {
	.name = "table",
	.operands = "SERVICE",
	.least_operands = 1,
	.most_operands = 1,
	.summary = "show a service's table: each backend's share, and a fingerprint",
	.details = "Two balancers with the same fingerprint send each new flow to the same backend.\n",
	.examples = "halbach table -c halbach.yaml web\n"
		    "halbach table -c halbach.yaml web --slots | sort | uniq -c\n",
	.options = {&config_option, &slots_option, &json_option},
	.run = run,
};
