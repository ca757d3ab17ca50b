#include "control/cli/client.h"

static void print_configuration(json_t *answer)
{
	puts("# The configuration in force. To apply it again, add hash_key or hash_key_file.");
	fputs(text_field(answer, "configuration"), stdout);
}

static int run(const struct invocation *invocation)
{
	return show_answer(invocation, ask_daemon(invocation, "config", json_object(), QUESTION_PATIENCE),
			   print_configuration);
}

const struct command config_command = {
	.name = "config",
	.summary = "print the configuration in force, less its keys",
	.details = "The operator's word on backends is not part of it: 'halbach backends' shows that.\n",
	.examples = "halbach config\n",
	.options = {&socket_option, &json_option},
	.run = run,
};
