#include "control/cli/plan_text.h"

#include "control/cli/load_text.h"
#include "control/cli/output.h"
#include "control/config/notation.h"
#include "control/plan/losses.h"

#include <stdlib.h>

static const char *const stages[] = {"normal", "one_lost", "two_lost", NULL};

static void print_summary(const char *name, const json_t *service)
{
	const json_t *migration = json_object_get(service, "migration");

	printf("%s%s%s: ", colour(stdout, COLOUR_BOLD), name, colour(stdout, COLOUR_NONE));
	if (flag_field(service, "added") || flag_field(service, "removed"))
		fputs(flag_field(service, "added") ? "added" : "removed", stdout);
	else
		printf("%.2f%% of new flows move; the least possible is %.2f%%", 100 * real_field(service, "moved"),
		       100 * real_field(service, "least_possible"));
	if (*text_field(service, "zone"))
		printf("; this is for clients that prefer zone %s", text_field(service, "zone"));
	if (migration)
		printf("; %s migrate over %s",
		       counted(number_field(migration, "slots") - number_field(migration, "moved"), "slot").text,
		       duration_text(number_field(migration, "seconds_left")).text);
	putchar('\n');
}

void print_brief_plan(json_t *plan)
{
	const char *name;
	json_t *service;

	json_object_foreach (json_object_get(plan, "services"), name, service)
		print_summary(name, service);
	if (number_field(plan, "left_out"))
		printf("The moves of %s were not worked out; 'halbach plan' gives all.\n",
		       counted(number_field(plan, "left_out"), "further service").text);
}

static void print_moves(const json_t *service)
{
	static const char *const shares[] = {"before", "after", "gained", "lost", NULL};
	const bool live = json_object_get(service, "live_flows");
	json_t *backends = json_object_get(service, "backends");
	struct grid grid = grid_start((const char *const[]){"BACKEND", ">BEFORE", ">AFTER", ">GAINED", ">LOST",
							    live ? ">FLOWS" : NULL, ">BROKEN", NULL});
	const char **names = keys_in_order(backends);

	for (const char **name = names; *name; name++) {
		const json_t *backend = json_object_get(backends, *name);

		grid_add(&grid, "%s", *name);
		for (const char *const *share = shares; *share; share++)
			grid_add(&grid, "%.2f%%", 100 * real_field(backend, *share));
		if (live) {
			grid_add(&grid, "%s", with_commas(number_field(backend, "live_flows")).text);
			grid_add(&grid, "%s", with_commas(number_field(backend, "broken_flows")).text);
		}
	}
	grid_print(&grid, stdout, 2);
	free(names);
	if (live)
		printf("  Of %s, %s would break, and tracking would hold about %s whose slots move.\n",
		       counted(number_field(service, "live_flows"), "live flow").text,
		       with_commas(number_field(service, "broken_flows")).text,
		       with_commas(number_field(service, "held_flows")).text);
}

void print_movement(json_t *answer)
{
	json_t *services = json_object_get(answer, "services");
	const char **names = keys_in_order(services);
	uint64_t still = 0;

	for (const char **name = names; *name; name++) {
		const json_t *service = json_object_get(services, *name);

		if (!real_field(service, "moved") && !number_field(service, "broken_flows")) {
			still++;
			continue;
		}
		print_summary(*name, service);
		print_moves(service);
	}
	if (still)
		printf("Nothing moves in %s.\n",
		       counted(still, still < json_object_size(services) ? "other service" : "service").text);
	free(names);
}

static void print_loads(json_t *backends, bool judged)
{
	struct grid grid = grid_start(
		(const char *const[]){"BACKEND", ">CAPACITY", ">NORMAL", ">ONE LOST", ">TWO LOST", "", NULL});
	const char **names = keys_in_order(backends);

	for (const char **name = names; *name; name++) {
		const json_t *backend = json_object_get(backends, *name);
		const json_t *parts = json_object_get(backend, judged ? "load" : "share");

		grid_add(&grid, "%s", *name);
		grid_add(&grid, "%s",
			 number_field(backend, "capacity") ? with_commas(number_field(backend, "capacity")).text : "-");
		for (const char *const *stage = stages; *stage; stage++)
			if (json_object_get(parts, *stage))
				grid_add(&grid, "%.1f%%", 100 * real_field(parts, *stage));
			else
				grid_add(&grid, "-");
		grid_add(&grid, "%s", flag_field(backend, "over") ? "over" : "");
	}
	grid_print(&grid, stdout, 2);
	free(names);
}

/* Returns whether any backend is left. */
static bool print_stage(const json_t *stage, unsigned losses)
{
	const json_t *lost = json_object_get(stage, "lost");

	if (json_is_null(stage))
		puts((const char *const[]){"  No backend takes new flows.", "  Losing one backend leaves none.",
					   "  Losing two backends leaves none."}[losses]);
	if (!flag_field(stage, "over"))
		return !json_is_null(stage);
	fputs(losses ? "  Without " : "  In normal running", stdout);
	for (unsigned i = 0; i < losses; i++)
		printf("%s%s", i ? " and " : "", json_string_value(json_array_get(lost, i)));
	printf(", the busiest is at %.1f%%, over the limit of %d%%.\n", 100 * real_field(stage, "peak_load"),
	       losses ? LOSS_LIMIT : NORMAL_LIMIT);
	return true;
}

static void print_study(const char *name, const json_t *service)
{
	const bool judged = json_object_get(service, "ok");

	printf("%s%s%s: ", colour(stdout, COLOUR_BOLD), name, colour(stdout, COLOUR_NONE));
	if (judged)
		printf("loads at %s a second\n", counted(real_field(service, "traffic"), "packet").text);
	else
		printf("shares of the traffic; for loads, give %s\n",
		       json_object_get(service, "traffic") ? "every backend a capacity" : "--traffic and capacities");
	print_preference("  The traffic prefers", service);
	print_loads(json_object_get(service, "backends"), judged);
	for (unsigned i = 0; stages[i] && print_stage(json_object_get(service, stages[i]), i); i++)
		continue;
	if (number_field(service, "losses_tried") < number_field(service, "losses_possible"))
		printf("  Of %s possible losses, the %s that look worst were tried.\n",
		       with_commas(number_field(service, "losses_possible")).text,
		       with_commas(number_field(service, "losses_tried")).text);
	if (flag_field(service, "ok"))
		printf("  %sIt survives the loss of any two.%s\n", colour(stdout, COLOUR_GOOD),
		       colour(stdout, COLOUR_NONE));
	else if (number_field(service, "capacity_to_add"))
		printf("  %sAdd capacity for %s a second%s, in backends no larger than these.\n",
		       colour(stdout, COLOUR_BAD), counted(number_field(service, "capacity_to_add"), "packet").text,
		       colour(stdout, COLOUR_NONE));
}

void print_losses(json_t *answer)
{
	json_t *services = json_object_get(answer, "services");
	const char **names = keys_in_order(services);

	for (const char **name = names; *name; name++)
		print_study(*name, json_object_get(services, *name));
	free(names);
}
