#include "bpf/backend/commands.h"
#include "bpf/backend/ledger.h"

#include <stdlib.h>

static int run(const struct invocation *invocation)
{
	struct failure failure;
	struct object object;

	(void)invocation;
	if (!object_find(&object, &failure) || (object.exists && !ledger_undo(&object, &failure)))
		return refuse("%s", failure.text);
	puts(object.exists ? "The backend is down." : "The backend was not up.");
	return EXIT_SUCCESS;
}

const struct command down_command = {
	.name = "down",
	.summary = "undo all that 'up' did",
	.details = "What was there before 'up', or what someone has changed since, stays as it is. Open connections to "
		   "the\n"
		   "service addresses break, so drain this backend on the balancers first.\n",
	.examples = "halbach-backend down\n",
	.run = run,
};
