#include "dataplane/inspection.h"

#include "dataplane/contract/limits.h"

#include <rte_common.h>

static bool part_fits(struct part part, size_t file_size)
{
	return part.offset % PART_ALIGNMENT == 0 && part.offset <= file_size && part.size <= file_size - part.offset;
}

static bool find_parts(const char *file, size_t size, struct contents *contents)
{
	const struct transaction *head = (const struct transaction *)file;

	if (size < sizeof(*head) || !part_fits(head->services, size) || !part_fits(head->backends, size) ||
	    !part_fits(head->ways, size) || !part_fits(head->tables, size) || !part_fits(head->listens, size))
		return false;
	*contents = (struct contents){
		.head = head,
		.services = (const void *)(file + head->services.offset),
		.service_count = head->services.size / sizeof(*contents->services),
		.backends = (const void *)(file + head->backends.offset),
		.backend_count = head->backends.size / sizeof(*contents->backends),
		.ways = (const void *)(file + head->ways.offset),
		.way_count = head->ways.size / sizeof(*contents->ways),
		.tables = (const void *)(file + head->tables.offset),
		.table_count = head->tables.size / sizeof(*contents->tables),
		.listens = (const void *)(file + head->listens.offset),
		.listens_size = head->listens.size,
	};
	return contents->service_count <= MAX_SERVICES && contents->backend_count <= MAX_BACKENDS &&
	       contents->way_count <= MAX_BACKENDS && contents->table_count < NO_TABLE;
}

static bool services_are_sound(const struct contents *contents)
{
	size_t next_backend = 0;

	for (size_t i = 0; i < contents->service_count; i++) {
		const struct transaction_service *service = &contents->services[i];
		const struct timeouts timeouts = service->timeouts;

		if (service->first_backend != next_backend || service->forward >= FORWARD_COUNT ||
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

		if (backend->address.family >= FAMILY_COUNT ||
		    (backend->way != NO_WAY && (backend->way >= contents->way_count ||
						contents->ways[backend->way].source.family != backend->address.family)))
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
	const char *unsound = !find_parts(file, size, contents)	  ? "parts"
			      : !services_are_sound(contents)	  ? "services"
			      : !backends_are_sound(contents)	  ? "backends"
			      : !tables_are_sound(contents, size) ? "tables"
			      : !listens_are_sound(contents)	  ? "listens"
								  : NULL;

	return !unsound || failed(failure, "the transaction's %s are out of range", unsound);
}
