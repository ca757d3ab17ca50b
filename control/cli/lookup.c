#include "control/cli/client.h"
#include "control/config/notation.h"
#include "control/snapshot/answers.h"
#include "control/snapshot/offline.h"

#include <stdlib.h>

static void print_answer(const json_t *answer)
{
	const json_t *tracked = json_object_get(answer, "tracked");

	printf("service  %s\n", text_field(answer, "service"));
	printf("backend  %s, at %s by %s\n", text_field(answer, "backend"), text_field(answer, "address"),
	       text_field(answer, "forward"));
	if (json_is_true(tracked)) {
		printf("why      worker %lu tracks the flow%s; a new one would %s%s\n", number_field(answer, "worker"),
		       flag_field(answer, "established") ? "" : ", which is on probation or closing",
		       *text_field(answer, "table_backend") ? "go to " : "be dropped",
		       text_field(answer, "table_backend"));
		return;
	}
	printf("why      the flow's hash, %s, falls in slot %u of the %s in the service's %s table\n",
	       text_field(answer, "hash"), (unsigned)number_field(answer, "slot"),
	       with_commas(number_field(answer, "size")).text, text_field(answer, "scheduler"));
	if (tracked)
		printf("tracked  %s\n", json_is_null(tracked) ? "unknown, as the data plane does not answer" : "no");
}

/* NULL once it has printed the file's mistakes. */
static json_t *ask_file(const char *path, const struct flow *flow)
{
	struct config *config = load_config(path);

	if (!config)
		return NULL;

	struct situation situation = offline_situation(config);
	json_t *answer = answer_lookup(&situation, flow);

	offline_situation_free(&situation);
	config_free(config);
	return answer;
}

static int run(const struct invocation *invocation)
{
	const char *const *words = (const char *const *)invocation->operands;
	const char *path = option_value(invocation, &config_option);
	struct failure failure;
	struct flow flow;
	int status = check_one_source(invocation);

	if (status)
		return status;
	if (!parse_flow(words, &flow, &failure))
		return wrong_usage(invocation, "%s", failure.text);

	json_t *answer =
		path ? ask_file(path, &flow)
		     : ask_daemon(invocation, "lookup", json_pack("{s[sss]}", "flow", words[0], words[1], words[2]),
				  QUESTION_PATIENCE);

	if (!answer)
		return EXIT_FAILURE;
	if (is_refusal(answer))
		return show_answer(invocation, answer, NULL);
	if (!*text_field(answer, "service"))
		status = refuse("no service takes this flow: %s", text_field(answer, "reason"));
	else if (!*text_field(answer, "backend"))
		status = refuse("%s, no_backend: %s", text_field(answer, "service"), text_field(answer, "reason"));
	if (option_value(invocation, &json_option))
		print_json(json_incref(answer));
	else if (!status)
		print_answer(answer);
	json_decref(answer);
	return status;
}

const struct command lookup_command = {
	.name = "lookup",
	.operands = "PROTOCOL CLIENT:PORT ADDRESS:PORT",
	.least_operands = 3,
	.most_operands = 3,
	.summary = "say where a flow goes, and why",
	.details = "Without -c it asks the daemon, which also says whether the flow is tracked.\n"
		   "It exits 1 if no service or no backend takes the flow.\n",
	.examples = "halbach lookup tcp 198.51.100.7:40000 203.0.113.10:80\n"
		    "halbach lookup -c halbach.yaml tcp '[2001:db8:c::7]:40000' '[2001:db8:f::10]:80'\n",
	.options = {&config_option, &socket_option, &json_option},
	.run = run,
};
