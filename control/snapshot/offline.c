#include "control/snapshot/offline.h"

#include "control/memory.h"

#include <stdlib.h>

struct situation offline_situation(const struct config *config)
{
	static const char *const sources[] = {"192.0.2.1", "2001:db8::1"};
	struct way *ways = allocate(FAMILY_COUNT, sizeof(*ways));

	for (enum family family = IPV4; family < FAMILY_COUNT; family++) {
		ways[family] = (struct way){config->node.source[family], {{2, 0, 0, 0, 0, 1}}, {{2, 0, 0, 0, 0, 2}}};
		if (address_is_unspecified(&ways[family].source))
			address_parse(sources[family], &ways[family].source);
	}
	return (struct situation){config, configured_standings(config), ways, FAMILY_COUNT};
}

void offline_situation_free(struct situation *situation)
{
	free((void *)situation->standings);
	free((void *)situation->ways);
	free(situation->backlogs);
}
