#include "control/cli/change_text.h"
#include "control/cli/client.h"

static int run(const struct invocation *invocation)
{
	json_t *arguments = json_pack("{sb}", "force", !!option_value(invocation, &force_option));

	return show_answer(invocation, ask_daemon(invocation, "rollback", arguments, CHANGE_PATIENCE), print_changes);
}

const struct command rollback_command = {
	.name = "rollback",
	.summary = "go back to the previous configuration",
	.details = "A second rollback undoes the first. It has the guards of apply, except for a change that is still\n"
		   "to be confirmed.\n",
	.examples = "halbach rollback\n",
	.options = {&force_option, &socket_option, &json_option},
	.run = run,
};
