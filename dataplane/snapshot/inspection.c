#include "dataplane/snapshot/inspection.h"

#include "dataplane/contract/limits.h"

#include <rte_common.h>

static bool part_fits(struct part part, size_t file_size)
{
	return part.offset % PART_ALIGNMENT == 0 && part.offset <= file_size && part.size <= file_size - part.offset;
}

struct file {
	const char *bytes;
	size_t size;
	bool sound;
};

static const void *find_part(struct file *file, struct part part, size_t item_size, size_t most, size_t *count)
{
	*count = part.size / item_size;
	file->sound &= part_fits(part, file->size) && *count <= most;
	return file->sound ? file->bytes + part.offset : NULL;
}

static bool find_parts(const char *bytes, size_t size, struct contents *found)
{
	const struct transaction *head = (const struct transaction *)bytes;
	struct file file = {bytes, size, true};

	if (size < sizeof(*head))
		return false;
	found->head = head;
	found->services =
		find_part(&file, head->services, sizeof(*found->services), MAX_SERVICES, &found->service_count);
	found->backends =
		find_part(&file, head->backends, sizeof(*found->backends), MAX_BACKENDS, &found->backend_count);
	found->ways = find_part(&file, head->ways, sizeof(*found->ways), NO_WAY, &found->way_count);
	found->tables = find_part(&file, head->tables, sizeof(*found->tables), NO_TABLE, &found->table_count);
	found->earlier_tables = find_part(&file, head->earlier_tables, sizeof(*found->earlier_tables), UINT32_MAX,
					  &found->earlier_table_count);
	found->heirs = find_part(&file, head->heirs, sizeof(*found->heirs), UINT32_MAX, &found->heir_count);
	found->listens = find_part(&file, head->listens, 1, SIZE_MAX, &found->listens_size);
	found->edges = find_part(&file, head->edges, sizeof(*found->edges), UINT32_MAX, &found->edge_count);
	found->quic_configs = find_part(&file, head->quic_configs, sizeof(*found->quic_configs),
					MAX_SERVICES * QUIC_CONFIGS, &found->quic_config_count);
	found->server_ids =
		find_part(&file, head->server_ids, sizeof(*found->server_ids), MAX_BACKENDS, &found->server_id_count);
	found->zone_labels = find_part(&file, head->zone_labels, 1, UINT32_MAX, &found->zone_edge_count);
	found->zone_edges = find_part(&file, head->zone_edges, sizeof(filter_edge), found->zone_edge_count,
				      &found->zone_edge_count);
	found->zone_tables =
		find_part(&file, head->zone_tables, sizeof(uint16_t), MAX_CLIENT_ZONES, &found->zone_table_count);
	return file.sound;
}

static bool run_fits(struct run run, size_t count)
{
	return (uint64_t)run.first + run.count <= count;
}

static bool quic_is_sound(const struct contents *contents)
{
	for (size_t i = 0; i < contents->quic_config_count; i++) {
		const struct quic_config *config = &contents->quic_configs[i];

		if (!config->server_id_length || config->nonce_length < QUIC_LEAST_NONCE ||
		    config->server_id_length + config->nonce_length > QUIC_MOST_PAYLOAD)
			return false;
	}
	for (size_t i = 0; i < contents->server_id_count; i++)
		if (contents->server_ids[i].service >= contents->service_count ||
		    contents->server_ids[i].backend >= contents->backend_count)
			return false;
	return true;
}

static bool policy_is_sound(const struct contents *contents, const struct transaction_service *service)
{
	const struct load_rules *load = &service->load;

	if (!run_fits(service->zone_tables, contents->zone_table_count) ||
	    (load->hot_above && (!load->hot_ways || load->hot_ways > MAX_WAYS)))
		return false;
	for (uint32_t i = 0; service->table != NO_TABLE && i < service->zone_tables.count; i++)
		if (contents->zone_tables[service->zone_tables.first + i] >= contents->table_count)
			return false;
	for (const struct run *run = service->zones; run < service->zones + FAMILY_COUNT; run++) {
		if (!run_fits(*run, contents->zone_edge_count))
			return false;
		for (uint32_t i = 0; i < run->count; i++)
			if (contents->zone_labels[run->first + i] > service->zone_tables.count)
				return false;
	}
	return true;
}

static bool services_are_sound(const struct contents *contents)
{
	size_t next_backend = 0;

	for (size_t i = 0; i < contents->service_count; i++) {
		const struct transaction_service *service = &contents->services[i];
		const struct timeouts timeouts = service->timeouts;

		if (service->first_backend != next_backend || service->forward >= FORWARD_COUNT ||
		    service->affinity >= AFFINITY_COUNT || service->quic_id_length > QUIC_MOST_ID ||
		    !run_fits(service->quic_configs, contents->quic_config_count) ||
		    !run_fits(service->filters[IPV4], contents->edge_count) ||
		    !run_fits(service->filters[IPV6], contents->edge_count) || !policy_is_sound(contents, service) ||
		    (service->table != NO_TABLE && service->table >= contents->table_count) ||
		    timeouts.tcp > MAX_TIMEOUT_SECONDS || timeouts.closing > MAX_TIMEOUT_SECONDS ||
		    timeouts.udp > MAX_TIMEOUT_SECONDS)
			return false;
		next_backend += service->backend_count;
	}
	return next_backend == contents->backend_count;
}

static bool backends_are_sound(const struct contents *contents)
{
	for (size_t i = 0; i < contents->backend_count; i++) {
		const struct transaction_backend *backend = &contents->backends[i];

		if (backend->address.family >= FAMILY_COUNT || backend->due.pool >= POOL_LIMIT ||
		    (backend->way != NO_WAY && backend->way >= contents->way_count))
			return false;
	}
	return true;
}

static bool tables_are_sound(const struct contents *contents, size_t file_size)
{
	for (size_t i = 0; i < contents->table_count; i++) {
		const struct transaction_table *table = &contents->tables[i];

		if (!table->size || table->size > MAX_SLOTS || !part_fits(table->slots, file_size) ||
		    (table->slots.size && table->slots.size != table->size * sizeof(uint16_t)) ||
		    (i && XXH128_cmp(&table[-1].id, &table->id) >= 0))
			return false;
	}
	return true;
}

static bool earlier_tables_are_sound(const struct contents *contents)
{
	for (size_t i = 0; i < contents->service_count; i++)
		if (!run_fits(contents->services[i].earlier_tables, contents->earlier_table_count))
			return false;
	for (size_t i = 0; i < contents->earlier_table_count; i++)
		if (contents->earlier_tables[i].table >= contents->table_count ||
		    !run_fits(contents->earlier_tables[i].heirs, contents->heir_count))
			return false;
	return true;
}

static bool match_is_sound(const struct contents *contents, struct match match)
{
	return (match.service < contents->service_count || match.service >= SERVICE_NOT_LISTENING) &&
	       match.timeout <= MAX_TIMEOUT_SECONDS;
}

static bool listen_entry_is_sound(const struct contents *contents, const struct listen_entry *entry)
{
	if (listen_key_is_exact(&entry->key))
		return entry->match.service < contents->service_count && match_is_sound(contents, entry->match);
	return entry->range_count &&
	       (uint64_t)entry->first_range + entry->range_count <= contents->listens->range_count;
}

static bool listens_are_sound(const struct contents *contents)
{
	const struct listen_index *index = contents->listens;
	bool any_free = false;

	if (contents->listens_size < sizeof(*index) || index->entry_bits < 1 || index->entry_bits > 31 ||
	    contents->listens_size != listen_index_size(index->entry_bits, index->range_count))
		return false;
	for (enum family family = IPV4; family < FAMILY_COUNT; family++) {
		if (index->families[family].count > RTE_DIM(index->families[family].lengths))
			return false;
		for (unsigned i = 0; i < index->families[family].count; i++)
			if (index->families[family].lengths[i].bits > 8 * address_size(family))
				return false;
	}
	for (size_t i = 0; i < 1ul << index->entry_bits; i++) {
		if (!index->entries[i].key.head)
			any_free = true;
		else if (!listen_entry_is_sound(contents, &index->entries[i]))
			return false;
	}
	for (size_t i = 0; i < index->range_count; i++)
		if (!match_is_sound(contents, listen_ranges(index)[i].match))
			return false;
	/* A probe ends only at its key or at a free entry. */
	return any_free;
}

bool inspect_transaction(const void *file, size_t size, struct contents *contents, struct failure *failure)
{
	const char *unsound = !find_parts(file, size, contents)	    ? "parts"
			      : !services_are_sound(contents)	    ? "services"
			      : !backends_are_sound(contents)	    ? "backends"
			      : !tables_are_sound(contents, size)   ? "tables"
			      : !earlier_tables_are_sound(contents) ? "earlier tables"
			      : !listens_are_sound(contents)	    ? "listens"
			      : !quic_is_sound(contents)	    ? "QUIC settings"
								    : NULL;

	return !unsound || failed(failure, "the transaction's %s are out of range", unsound);
}
