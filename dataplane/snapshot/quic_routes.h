/* A snapshot's part for QUIC-LB: each service's configs with their ciphers, and the backends by their server IDs. Built
 * and freed with the snapshot. A worker uses only its own ciphers. */
#pragma once

#include "dataplane/path/quic_lb.h"
#include "dataplane/snapshot/inspection.h"

struct quic_decoder {
	struct quic_config config;
	EVP_CIPHER_CTX **ciphers; /* by worker; each NULL without a key */
};

struct quic_server {
	struct server_id id;
	uint16_t service;
	uint16_t number; /* 0 marks a free place */
};

struct quic_routes {
	struct quic_decoder *decoders; /* as the transaction's configs */
	size_t decoder_count;
	unsigned worker_count;
	struct quic_server *servers;
	size_t server_mask;
};

/* numbers are those of the transaction's backends. Free the routes even if this fails. */
bool quic_routes_build(struct quic_routes *routes, const struct contents *contents, const uint16_t *numbers,
		       unsigned worker_count, struct failure *failure);
void quic_routes_free(struct quic_routes *routes);

/* Its entry, or else the free one where it belongs. */
static inline struct quic_server *quic_routes_find(const struct quic_routes *routes, uint16_t service,
						   const struct server_id *id)
{
	for (uint64_t hash = XXH3_64bits_withSeed(id, sizeof(*id), service);; hash++) {
		struct quic_server *server = &routes->servers[hash & routes->server_mask];

		if (!server->number || (server->service == service && !memcmp(&server->id, id, sizeof(*id))))
			return server;
	}
}
