#include "control/cli/change_text.h"
#include "control/cli/client.h"
#include "control/config/notation.h"

static const struct command_option confirm_option = {"confirm", 0, "TIME",
						     "undo it unless 'halbach confirm' comes within this time"};

static int run(const struct invocation *invocation)
{
	const char *confirm = option_value(invocation, &confirm_option);
	uint64_t nanoseconds = 0;
	struct failure failure;

	if (confirm && !parse_duration(confirm, &nanoseconds, &failure))
		return wrong_usage(invocation, "--confirm: %s", failure.text);
	if (confirm && !nanoseconds)
		return wrong_usage(invocation, "--confirm needs some time, as in 60s");

	json_t *arguments = json_pack("{sb sb sI}", "dry_run", !!option_value(invocation, &dry_run_option), "force",
				      !!option_value(invocation, &force_option), "confirm",
				      (json_int_t)((nanoseconds + 999999) / 1000000));

	return show_answer(invocation, ask_daemon_about(invocation, "apply", arguments, invocation->operands[0]),
			   print_changes);
}

const struct command apply_command = {
	.name = "apply",
	.operands = "FILE",
	.least_operands = 1,
	.most_operands = 1,
	.summary = "put a configuration in force, whole or not at all, and say what changed",
	.details = "It returns once the change is stored and live. FILE may be - for standard input.\n"
		   "Another hash_key, emptying a service that has live flows, and draining a service's last usable\n"
		   "backend need --force.\n",
	.examples = "halbach apply halbach.yaml --dry-run\n"
		    "halbach apply halbach.yaml\n"
		    "halbach apply halbach.yaml --confirm 60s\n",
	.options = {&dry_run_option, &confirm_option, &force_option, &socket_option, &json_option},
	.run = run,
};
