#include "control/cli/client.h"
#include "control/config/notation.h"

static const char *switch_word(unsigned index)
{
	return (const char *const[]){"off", "on", NULL}[index];
}

static void print_serve(json_t *answer)
{
	printf("Serve is %s%s.\n", flag_field(answer, "changed") ? "" : "already ",
	       switch_word(flag_field(answer, "serve")));
	if (!strcmp(text_field(answer, "announce"), announce_name(ANNOUNCE_OFF)))
		puts("As node.announce is off, the network is told nothing either way.");
}

static int run(const struct invocation *invocation)
{
	struct failure failure;
	unsigned on;

	if (!parse_word(invocation->operands[0], switch_word, &on, &failure))
		return wrong_usage(invocation, "%s", failure.text);
	return show_answer(invocation, ask_daemon(invocation, "serve", json_pack("{sb}", "on", on), CHANGE_PATIENCE),
			   print_serve);
}

const struct command serve_command = {
	.name = "serve",
	.operands = "on|off",
	.least_operands = 1,
	.most_operands = 1,
	.summary = "put this balancer in service, or take it out",
	.details = "This is what node.announce follows. Packets that still arrive are forwarded either way.\n",
	.examples = "halbach serve off\n",
	.options = {&socket_option, &json_option},
	.run = run,
};
