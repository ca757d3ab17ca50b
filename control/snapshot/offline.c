#include "control/snapshot/offline.h"

#include "control/memory.h"

#include <stdlib.h>

static struct ether_addr mac_of(const struct backend *backend)
{
	struct ether_addr made_up = {{2, 0}};

	memcpy(made_up.ether_addr_octet + 2, backend->address.bytes + address_size(backend->address.family) - 4, 4);
	return mac_is_given(&backend->mac) ? backend->mac : made_up;
}

struct situation offline_situation(const struct config *config)
{
	static const char *const sources[] = {"192.0.2.1", "2001:db8::1"};
	struct way *ways = allocate(FAMILY_COUNT + config->backend_count, sizeof(*ways));
	struct standing *standings = configured_standings(config);
	uint32_t count = FAMILY_COUNT;

	for (enum family family = IPV4; family < FAMILY_COUNT; family++) {
		ways[family] = (struct way){config->node.source[family],
					    {{2, 0, 0, 0, 0, 1}},
					    {{2, 0, 0, 0, 0, 2}},
					    .mtu = config->node.mtu};
		if (address_is_unspecified(&ways[family].source))
			address_parse(sources[family], &ways[family].source);
	}
	for (uint32_t i = 0; i < config->service_count; i++) {
		const struct service *service = &config->services[i];

		for (uint32_t j = 0; service->forward == FORWARD_L2 && j < service->backend_count; j++) {
			ways[count] = ways[service->backends[j].address.family];
			ways[count].next_hop_mac = mac_of(&service->backends[j]);
			standings[service->first_backend + j].way = count++;
		}
	}
	return (struct situation){config, standings, ways, count};
}

void offline_situation_free(struct situation *situation)
{
	free((void *)situation->standings);
	free((void *)situation->ways);
	free(situation->backlogs);
}
