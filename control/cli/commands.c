#include "control/cli/commands.h"

#include <stdio.h>
#include <stdlib.h>

const struct command_option config_option = {"config", 'c', "FILE", "the configuration"};
const struct command_option json_option = {"json", 0, NULL, "print one JSON document"};
const struct command_option verbose_option = {"verbose", 'v', NULL, "show the data plane's log, and DPDK's"};

struct config *load_config(const char *path)
{
	struct mistakes mistakes = {0};
	struct config *config = config_load(path, &mistakes);

	print_mistakes(path, &mistakes);
	mistakes_free(&mistakes);
	return config;
}

int load_config_option(const struct invocation *invocation, struct config **config)
{
	const char *path = option_value(invocation, &config_option);

	*config = NULL;
	if (!path)
		return wrong_usage(invocation, "%s needs -c FILE; 'halbach init' prints one to start from",
				   invocation->command->name);
	*config = load_config(path);
	return *config ? EXIT_SUCCESS : EXIT_FAILURE;
}
