#include "control/cli/scenarios.h"
#include "control/config/notation.h"
#include "tools/packaging/tables.h"

/* As in sections.h, whose struct report is not that of scenarios.h. */
extern const struct section top_section;

json_t *describe_the_rest(void)
{
	json_t *names = json_array(), *drops = json_object();

	for (const struct scenario *scenario = scenarios; scenario->name; scenario++)
		json_array_append_new(names, json_string(scenario->name));
	for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
		if (verdict_is_drop(verdict))
			json_object_set_new(drops, verdict_name(verdict), json_string(verdict_meaning(verdict)));
	return json_pack("{so so s{so s[sss]}}", "configuration", describe_section(&top_section), "drops", drops,
			 "words", "SCENARIO", names, "PROTOCOL", protocol_name(IPPROTO_TCP), protocol_name(IPPROTO_UDP),
			 protocol_name(IPPROTO_SCTP));
}
