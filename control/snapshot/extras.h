/* The parts of a transaction that only some services have: edges, QUIC-LB configs, server IDs and clients' zones. */
#pragma once

#include "control/config/config.h"
#include "dataplane/contract/transaction.h"

struct extras {
	struct run (*filters)[FAMILY_COUNT]; /* of each service; equal edges are sent once */
	uint32_t edge_count;
	uint32_t quic_config_count;
	uint32_t server_id_count;
	uint32_t zone_edge_count;
};

/* Of clients, counted once per service. */
uint32_t extras_count_zones(const struct config *config);

struct extras extras_plan(const struct config *config);

/* Fills those parts, and says in the services, which are there already, where theirs lie. */
void extras_write(char *file, const struct transaction *head, const struct config *config, const struct extras *extras);
void extras_free(struct extras *extras);
