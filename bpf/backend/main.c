#include "bpf/backend/commands.h"

static const struct command *const commands[] = {&up_command, &status_command, &down_command, NULL};

static const struct program program = {
	.name = "halbach-backend",
	.summary = "Makes this machine a backend of Halbach: it unwraps what the balancers send, and answers clients "
		   "directly.",
	.commands = commands,
};

int main(int argc, char **argv)
{
	return program_run(&program, argc, argv);
}
