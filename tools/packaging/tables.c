#include "tools/packaging/tables.h"

#include "control/cli/options.h"
#include "control/config/sections/load.h"
#include "control/config/sections/sections.h"

/* The readers of values.h, which know the form of their values without the key's saying so. */
static const struct form {
	key_reader *read;
	const char *kind;
	const char *pattern;
} forms[] = {
	{read_number, "number", NUMBER_PATTERN},
	{read_optional_number, "number", NUMBER_PATTERN},
	{read_seconds, NULL, DURATION_PATTERN},
	{read_seconds_or_none, NULL, DURATION_PATTERN "|[nN][oO][nN][eE]"},
	{read_percent, NULL, PERCENT_PATTERN},
	{read_mac, NULL, MAC_PATTERN},
	{read_boolean, "boolean"},
	{read_services, "by name"},
	{read_max_load, "or off", PERCENT_PATTERN},
	{read_hot_split, "or switch"},
	{read_locality, "or switch"},
	{read_client_zones, "names by name"},
	{read_backends, "or first key"},
	{0},
};

static json_t *describe_key(const struct key *key)
{
	const struct form *form = forms;
	json_t *words = key->words ? json_array() : NULL;

	while (form->read && form->read != key->read)
		form++;
	for (unsigned i = 0; words && key->words(i); i++)
		json_array_append_new(words, json_string(key->words(i)));
	return json_pack("{ss ss ss* ss* sb ss* ss* sI sI so* so* sb}", "name", key->name, "help", key->help, "kind",
			 form->kind, "pattern", key->pattern ? key->pattern : form->pattern, "several", key->several,
			 "preset", key->preset, "example", key->example, "least", (json_int_t)key->least, "most",
			 (json_int_t)key->most, "words", words, "section",
			 key->section ? describe_section(key->section) : NULL, "needs_restart", key->needs_restart);
}

json_t *describe_section(const struct section *section)
{
	json_t *keys = json_array();

	for (const struct key *key = section->keys; key->name; key++)
		json_array_append_new(keys, describe_key(key));
	return keys;
}

static json_t *describe_option(const struct command_option *option)
{
	return json_pack("{ss ss ss* ss sb}", "name", option->name, "letter", (char[]){option->letter, 0}, "value",
			 option->value, "help", option->help, "repeats", option->repeats);
}

static json_t *describe_command(const struct command *command)
{
	json_t *options = json_array();

	for (const struct command_option *const *option = command->options; *option; option++)
		json_array_append_new(options, describe_option(*option));
	json_array_append_new(options, describe_option(&help_option));
	return json_pack("{ss ss* ss ss* ss so}", "name", command->name, "operands", command->operands, "summary",
			 command->summary, "details", command->details, "examples", command->examples, "options",
			 options);
}

/* The name that the linker's --wrap=program_run looks for. */
int print_tables(const struct program *program) __asm__("__wrap_program_run");

int print_tables(const struct program *program)
{
	json_t *commands = json_array(), *tables = describe_the_rest();

	for (const struct command *const *command = program->commands; *command; command++)
		json_array_append_new(commands, describe_command(*command));
	json_object_update_new(tables, json_pack("{ss ss ss so}", "name", program->name, "version", HALBACH_VERSION,
						 "summary", program->summary, "commands", commands));
	const int error = json_dumpf(tables, stdout, JSON_INDENT(1));

	json_decref(tables);
	return error || fflush(stdout);
}
