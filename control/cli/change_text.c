#include "control/cli/change_text.h"

#include "control/cli/plan_text.h"
#include "control/config/notation.h"

struct short_text change_outcome(const json_t *answer)
{
	const bool fleet = json_object_get(answer, "revision");
	const char *counter = fleet ? "revision" : "generation";
	struct short_text outcome;

	if (!flag_field(answer, "changed"))
		snprintf(outcome.text, sizeof(outcome.text), "%s %lu stays", counter, number_field(answer, counter));
	else
		snprintf(outcome.text, sizeof(outcome.text), "as %s %lu%s%.40s", counter, number_field(answer, counter),
			 fleet ? " on " : "", fleet ? counted(number_field(answer, "balancers"), "balancer").text : "");
	return outcome;
}

void print_warnings(const json_t *answer)
{
	json_t *line;
	size_t index;

	fflush(stdout);
	json_array_foreach (json_object_get(answer, "warnings"), index, line)
		fprintf(stderr, "warning: %s\n", json_string_value(line));
}

void print_changes(json_t *answer)
{
	json_t *line;
	size_t index;

	json_array_foreach (json_object_get(answer, "changes"), index, line)
		puts(json_string_value(line));
	print_brief_plan(json_object_get(answer, "plan"));
	if (!flag_field(answer, "changed"))
		printf("No change: %s.\n", change_outcome(answer).text);
	else if (flag_field(answer, "dry_run") && json_object_get(answer, "revision"))
		printf("This was a dry run, against revision %lu: nothing was changed.\n",
		       number_field(answer, "revision"));
	else if (flag_field(answer, "dry_run"))
		puts("This was a dry run: nothing was changed.");
	else
		printf("Live %s.\n", change_outcome(answer).text);
	if (json_object_get(answer, "confirm_seconds"))
		printf("Run 'halbach confirm' within %s, or it will be undone.\n",
		       duration_text(number_field(answer, "confirm_seconds")).text);
	print_warnings(answer);
}
