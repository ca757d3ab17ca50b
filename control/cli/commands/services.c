#include "control/cli/client.h"
#include "control/cli/load_text.h"
#include "control/config/notation.h"

#include <stdlib.h>

static void add_remark(struct grid *grid, const json_t *service)
{
	const json_t *migration = json_object_get(service, "migration");

	if (migration && flag_field(service, "forwarding"))
		grid_add(grid, "migrating: %s of %s moved, %s left", with_commas(number_field(migration, "moved")).text,
			 counted(number_field(migration, "slots"), "slot").text,
			 duration_text(number_field(migration, "seconds_left")).text);
	else
		grid_add(grid, "%s",
			 flag_field(service, "forwarding") ? remark_on_load(service).text
							   : "no backend takes new flows");
}

static void print_services(json_t *answer)
{
	struct grid grid = grid_start(
		(const char *const[]){"SERVICE", "LISTEN", "FORWARD", ">UP", ">FLOWS", ">PACKETS", ">BYTES", "", NULL});
	const char **names = keys_in_order(answer);

	for (const char **name = names; *name; name++) {
		const json_t *service = json_object_get(answer, *name), *listens = json_object_get(service, "listen");
		const json_t *backends = json_object_get(service, "backends");
		const size_t others = json_array_size(listens) - 1;

		grid_add(&grid, "%s", *name);
		grid_add(&grid, "%s%s%s", json_string_value(json_array_get(listens, 0)), others ? " +" : "",
			 others ? with_commas(others).text : "");
		grid_add(&grid, "%s", text_field(service, "forward"));
		grid_add(&grid, "%lu/%lu", number_field(backends, "up"), number_field(backends, "total"));
		grid_add(&grid, "%s", counter_field(service, "flows").text);
		grid_add(&grid, "%s", counter_field(service, "packets").text);
		grid_add(&grid, "%s", counter_field(service, "bytes").text);
		add_remark(&grid, service);
	}
	grid_print(&grid, stdout, 0);
	free(names);
}

static int run(const struct invocation *invocation)
{
	return show_answer(invocation, ask_daemon(invocation, "services", json_object(), QUESTION_PATIENCE),
			   print_services);
}

const struct command services_command = {
	.name = "services",
	.summary = "list the services, with their traffic",
	.examples = "halbach services\n",
	.options = {&socket_option, &json_option},
	.run = run,
};
