/* The commands of halbach, one file each, and what they share. */
#pragma once

#include "control/cli/options.h"
#include "control/config/config.h"

extern const struct command init_command, check_command, replay_command, lookup_command, table_command, bench_command,
	run_command;
extern const struct command status_command, services_command, backends_command, drops_command, config_command;
extern const struct command apply_command, confirm_command, rollback_command, backend_command, serve_command,
	fleet_command;
extern const struct command plan_command, compare_command;
extern const struct command doctor_command;
extern const struct command top_command, trace_command, capture_command;

extern const struct command_option config_option, json_option, verbose_option;

/* NULL once it has printed the mistakes. */
struct config *load_config(const char *path);

/* Loads the file that -c names. Returns an exit status. */
int load_config_option(const struct invocation *invocation, struct config **config);
