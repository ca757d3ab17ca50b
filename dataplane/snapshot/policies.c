#include "dataplane/snapshot/snapshot.h"

static bool take_zones(struct snapshot *snapshot, const struct contents *contents, uint32_t service,
		       struct failure *failure)
{
	const struct transaction_service *sent = &contents->services[service];
	struct policy *policy = &snapshot->policies.of_service[service];

	memcpy(policy->zones, sent->zones, sizeof(policy->zones));
	policy->zone_slots = snapshot->policies.zone_slots + sent->zone_tables.first;
	for (uint32_t i = 0; i < sent->zone_tables.count; i++) {
		/* Without tables, clients still need their labels, for their earlier owners. */
		policy->zone_slots[i] = snapshot->services[service].slots;
		if (sent->table == NO_TABLE)
			continue;

		const struct table *table = snapshot->tables[contents->zone_tables[sent->zone_tables.first + i]];

		if (table->backends_needed > sent->backend_count ||
		    table->size != snapshot->services[service].table_size)
			return failed(failure, "a zone's table does not fit its service");
		policy->zone_slots[i] = table->slots;
	}
	return true;
}

bool policies_prepare(struct snapshot *snapshot, const struct contents *contents, struct failure *failure)
{
	struct policies *policies = &snapshot->policies;

	memcpy(policies->edges, contents->zone_edges, contents->zone_edge_count * sizeof(*policies->edges));
	memcpy(policies->labels, contents->zone_labels, contents->zone_edge_count);
	for (size_t place = 0; place < contents->backend_count; place++)
		policies->dues[place] = contents->backends[place].due;
	for (uint32_t i = 0; i < contents->service_count; i++) {
		const struct transaction_service *sent = &contents->services[i];
		const bool watches = load_is_watched(&sent->load);
		const bool steers = sent->table != NO_TABLE && (watches || sent->zone_tables.count);

		policies->of_service[i] =
			(struct policy){steers, sent->load, {sent->first_backend, sent->backend_count}};
		policies->steer |= steers;
		policies->watch_load |= watches;
		if (!take_zones(snapshot, contents, i, failure))
			return false;
	}
	return true;
}
