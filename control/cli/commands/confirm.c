#include "control/cli/client.h"

static void print_confirmation(json_t *answer)
{
	printf("Confirmed: generation %lu stays.\n", number_field(answer, "generation"));
}

static int run(const struct invocation *invocation)
{
	return show_answer(invocation, ask_daemon(invocation, "confirm", json_object(), CHANGE_PATIENCE),
			   print_confirmation);
}

const struct command confirm_command = {
	.name = "confirm",
	.summary = "keep a change that was applied with --confirm",
	.examples = "halbach apply halbach.yaml --confirm 60s && halbach confirm\n",
	.options = {&socket_option, &json_option},
	.run = run,
};
