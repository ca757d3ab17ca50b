/* Checks a transaction, so that nothing in it can lead the data plane outside its memory. */
#pragma once

#include "dataplane/contract/failure.h"
#include "dataplane/contract/filter.h"
#include "dataplane/contract/listens.h"
#include "dataplane/contract/transaction.h"

/* The parts of a sound transaction. What its slots hold is checked as they are copied. */
struct contents {
	const struct transaction *head;
	const struct transaction_service *services;
	const struct transaction_backend *backends;
	const struct way *ways;
	const struct transaction_table *tables;
	const struct transaction_earlier_table *earlier_tables;
	const uint16_t *heirs;
	size_t earlier_table_count, heir_count;
	const struct listen_index *listens;
	const filter_edge *edges;
	const struct quic_config *quic_configs;
	const struct transaction_server_id *server_ids;
	const filter_edge *zone_edges;
	const uint8_t *zone_labels;
	const uint16_t *zone_tables;
	size_t zone_edge_count, zone_table_count;
	size_t edge_count, quic_config_count, server_id_count;
	size_t service_count, backend_count, way_count, table_count, listens_size;
};

bool inspect_transaction(const void *file, size_t size, struct contents *contents, struct failure *failure);
