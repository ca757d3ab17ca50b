#include "control/cli/load_text.h"

#include "control/cli/output.h"
#include "control/memory.h"

#include <stdlib.h>
#include <string.h>

void print_preference(const char *lead, const json_t *answer)
{
	const json_t *locality = json_object_get(answer, "locality");
	const double spill = real_field(locality, "spill");

	if (!locality)
		return;
	printf("%s zone %s, ", lead, text_field(locality, "zone"));
	if (spill == 1)
		puts("where no backend takes new flows, so all go to other zones");
	else
		printf("which has %.4g%% of its weight, so %.4g%% of new flows spill to other zones\n",
		       100 * real_field(locality, "healthy"), 100 * spill);
}

void print_diversion(const json_t *answer)
{
	const char *cause = text_field(answer, "diverted_by"), *owner = text_field(answer, "slot_backend");

	if (!strcmp(cause, "hot_split"))
		printf("load     the slot, which is %s's, is hot, so hot_split places the flow by its 5-tuple\n",
		       owner);
	else if (*cause)
		printf("load     the slot is %s's, but max_load turns the flow away, to a further slot\n", owner);
	else if (flag_field(answer, "depends_on_load") && !json_is_boolean(json_object_get(answer, "tracked")))
		puts("load     a running balancer may place it elsewhere, by the load that it sees");
}

static void add_remark(struct word_list *remarks, char *text)
{
	word_list_add(remarks, text);
	free(text);
}

struct word_list remark_on_load(const json_t *service)
{
	const size_t overloaded = json_array_size(json_object_get(service, "overloaded"));
	const size_t hot = json_array_size(json_object_get(service, "hot_slots"));
	struct word_list remarks = {0};
	const char *name;
	json_t *zone;

	if (overloaded)
		add_remark(&remarks, format_text("%s at max_load", counted(overloaded, "backend").text));
	if (hot)
		word_list_add(&remarks, counted(hot, "hot slot").text);
	json_object_foreach (json_object_get(service, "zones"), name, zone)
		if (real_field(zone, "spill"))
			add_remark(&remarks,
				   format_text("zone %s spills %.4g%%", name, 100 * real_field(zone, "spill")));
	return remarks;
}
