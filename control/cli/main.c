#include "control/cli/commands.h"

#include <locale.h>

static const struct program halbach = {
	.name = "halbach",
	.summary = "Halbach is a layer-4 load balancer with direct server return.",
	.commands =
		(const struct command *const[]){
			&init_command,	   &check_command,   &replay_command,  &lookup_command,	  &table_command,
			&plan_command,	   &compare_command, &bench_command,   &status_command,	  &services_command,
			&backends_command, &drops_command,   &top_command,     &trace_command,	  &capture_command,
			&config_command,   &apply_command,   &confirm_command, &rollback_command, &backend_command,
			&serve_command,	   &fleet_command,   &doctor_command,  &run_command,	  NULL},
};

int main(int argc, char **argv)
{
	/* Names are UTF-8, whatever the user's locale; this gives their widths. */
	setlocale(LC_CTYPE, "C.UTF-8");
	return program_run(&halbach, argc, argv);
}
