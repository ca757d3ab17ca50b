#include "dataplane/snapshot/chances.h"

#include "dataplane/contract/hops.h"
#include "dataplane/snapshot/snapshot.h"

static bool prepare_table(struct snapshot *snapshot, const struct contents *contents,
			  const struct transaction_service *service, uint32_t place, struct failure *failure)
{
	const struct transaction_earlier_table *sent = &contents->earlier_tables[place];
	const struct table *table = snapshot->tables[sent->table];
	uint16_t *numbers = snapshot->chances.numbers + sent->heirs.first;

	if (table->backends_needed > sent->heirs.count)
		return failed(failure, "an earlier table names a backend that it did not have");
	for (uint32_t i = 0; i < sent->heirs.count; i++) {
		const uint32_t heir = contents->heirs[sent->heirs.first + i], backend = service->first_backend + heir;
		const bool keeps = heir < service->backend_count && contents->backends[backend].keeps != KEEPS_NONE;

		numbers[i] = keeps ? snapshot->numbers[backend] : NO_NUMBER;
	}
	snapshot->chances.tables[place] = (struct earlier_table){table->slots, numbers, table->size, sent->label};
	return true;
}

bool chances_prepare(struct snapshot *snapshot, const struct contents *contents, struct failure *failure)
{
	struct chances *chances = &snapshot->chances;

	for (uint32_t i = 0; i < contents->service_count; i++) {
		const struct transaction_service *service = &contents->services[i];
		const struct run run = service->earlier_tables;

		if (service->forward != FORWARD_GUE)
			continue;
		chances->services[i] =
			(struct chance){chances->tables + run.first, run.count,
					service->second_chance && (run.count || load_is_watched(&service->load)),
					service->gue_port == GLB_PORT};
		chances->always_lists |= chances->services[i].always_lists;
		for (uint32_t place = run.first; place < run.first + run.count; place++)
			if (!prepare_table(snapshot, contents, service, place, failure))
				return false;
	}
	return true;
}
