#include "control/snapshot/earlier.h"

#include "control/memory.h"
#include "dataplane/contract/flow.h"

#include <stdlib.h>

struct earlier_counts earlier_count(const struct situation *situation)
{
	struct earlier_counts counts = {0};

	for (uint32_t i = 0; i < situation->config->service_count; i++) {
		const struct tenures earlier = earlier_tenures(situation->history, i);

		counts.tables += earlier.count;
		for (uint32_t j = 0; j < earlier.count; j++)
			counts.heirs += earlier.items[j].era->member_count;
	}
	return counts;
}

void earlier_write(char *file, const struct transaction *head, const struct situation *situation)
{
	struct transaction_service *services = (void *)(file + head->services.offset);
	struct transaction_earlier_table *tables = (void *)(file + head->earlier_tables.offset);
	uint16_t *heirs = (void *)(file + head->heirs.offset);
	struct earlier_counts written = {0};

	for (uint32_t i = 0; i < situation->config->service_count; i++) {
		const struct service *service = &situation->config->services[i];
		const struct tenures earlier = earlier_tenures(situation->history, i);

		services[i].earlier_tables = (struct run){written.tables, earlier.count};
		for (const struct tenure *tenure = earlier.items; tenure < earlier.items + earlier.count; tenure++) {
			tables[written.tables++].heirs = (struct run){written.heirs, tenure->era->member_count};
			era_find_heirs(tenure->era, service, heirs + written.heirs);
			written.heirs += tenure->era->member_count;
		}
	}
}

static uint16_t heir_of_slot(const struct era *era, const struct service *service, uint64_t seed, uint64_t hash)
{
	struct service_table table = era_table(era, seed);
	uint16_t *heirs = allocate(era->member_count, sizeof(*heirs));

	service_table_fill(&table);
	era_find_heirs(era, service, heirs);

	const uint16_t heir = heirs[table.slots[slot_of_hash(hash, era->size)]];

	free(heirs);
	service_table_free(&table);
	return heir;
}

static void offer(struct itinerary *itinerary, const struct situation *situation, const struct service *service,
		  uint16_t backend)
{
	if (backend != NO_HEIR && situation->standings[service->first_backend + backend].keeps != KEEPS_NONE &&
	    service->backends[backend].address.family == service->backends[itinerary->backends[0]].address.family)
		add_hop(itinerary, backend);
}

struct itinerary earlier_itinerary(const struct situation *situation, const struct service *service, uint16_t first,
				   uint16_t owner, uint64_t hash)
{
	const struct tenures earlier = earlier_tenures(situation->history, service - situation->config->services);
	struct itinerary itinerary = {{first}};

	if (earlier.count)
		offer(&itinerary, situation, service, owner);
	for (uint32_t i = 0; i < earlier.count && itinerary.hop_count < GUE_MOST_HOPS; i++)
		offer(&itinerary, situation, service,
		      heir_of_slot(earlier.items[i].era, service, situation->config->seed, hash));
	return itinerary;
}
