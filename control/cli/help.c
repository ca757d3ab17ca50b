#include "control/cli/help.h"

#include <ctype.h>
#include <string.h>

const struct command_option help_option = {"help", 'h', NULL, "print this help"};

void print_program_help(FILE *stream, const struct program *program)
{
	fprintf(stream, "%s\n\nUsage: %s COMMAND [OPTION]...\n\nCommands:\n", program->summary, program->name);
	for (const struct command *const *command = program->commands; *command; command++)
		fprintf(stream, "  %-10s %s\n", (*command)->name, (*command)->summary);
	fprintf(stream, "\n'%s COMMAND --help' gives its options and examples. --version gives the version.\n",
		program->name);
	fputs("Exit status: 0 done, 1 refused or failed, 2 wrong usage.\n", stream);
}

void print_command_usage(FILE *stream, const struct program *program, const struct command *command)
{
	fprintf(stream, "Usage: %s %s [OPTION]...%s%s\n", program->name, command->name, command->operands ? " " : "",
		command->operands ? command->operands : "");
}

static void print_option(const struct command_option *option)
{
	enum { HELP_COLUMN = 28 };
	int width = option->letter ? printf("  -%c, ", option->letter) : printf("      ");

	width += printf("--%s %s", option->name, option->value ? option->value : "");
	printf("%*s%s%s\n", width < HELP_COLUMN ? HELP_COLUMN - width : 1, "", option->help,
	       option->repeats ? " (may be repeated)" : "");
}

void print_command_help(const struct program *program, const struct command *command)
{
	print_command_usage(stdout, program, command);
	printf("\n%c%s.\n", toupper(command->summary[0]), command->summary + 1);
	if (command->details)
		printf("\n%s", command->details);
	puts("\nOptions:");
	for (const struct command_option *const *option = command->options; *option; option++)
		print_option(*option);
	print_option(&help_option);
	puts("\nExamples:");
	for (const char *line = command->examples; *line; line = strchr(line, '\n') + 1)
		printf("  %.*s\n", (int)strcspn(line, "\n"), line);
}
