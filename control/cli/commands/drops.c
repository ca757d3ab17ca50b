#include "control/cli/client.h"
#include "dataplane/contract/verdict.h"

static void print_drops(json_t *answer)
{
	struct grid grid = grid_start((const char *const[]){"REASON", ">PACKETS", "", NULL});

	for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++) {
		if (!json_object_get(answer, verdict_name(verdict)))
			continue;
		grid_add(&grid, "%s", verdict_name(verdict));
		grid_add(&grid, "%s", counter_field(answer, verdict_name(verdict)).text);
		grid_add(&grid, "%s", verdict_meaning(verdict));
	}
	grid_print(&grid, stdout, 0);
}

static int run(const struct invocation *invocation)
{
	return show_answer(invocation, ask_daemon(invocation, "drops", json_object(), QUESTION_PATIENCE), print_drops);
}

const struct command drops_command = {
	.name = "drops",
	.summary = "count the dropped packets by reason, with those that the NIC and the rings lost",
	.details = "The counts start when the data plane does.\n",
	.examples = "halbach drops\n",
	.options = {&socket_option, &json_option},
	.run = run,
};
