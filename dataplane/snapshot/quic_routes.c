#include "dataplane/snapshot/quic_routes.h"

#include <stdlib.h>

static bool add_decoder(struct quic_routes *routes, const struct quic_config *config)
{
	struct quic_decoder *decoder = &routes->decoders[routes->decoder_count];

	*decoder = (struct quic_decoder){*config, calloc(routes->worker_count, sizeof(EVP_CIPHER_CTX *))};
	if (!decoder->ciphers)
		return false;
	routes->decoder_count++;
	for (unsigned worker = 0; config->encrypted && worker < routes->worker_count; worker++) {
		decoder->ciphers[worker] = quic_lb_cipher(config, true);
		if (!decoder->ciphers[worker])
			return false;
	}
	return true;
}

bool quic_routes_build(struct quic_routes *routes, const struct contents *contents, const uint16_t *numbers,
		       unsigned worker_count, struct failure *failure)
{
	/* Sparse, as each collision is a branch that the processor cannot foresee. */
	size_t places = contents->server_id_count ? 1 << 13 : 1;

	while (places < 8 * contents->server_id_count)
		places *= 2;
	*routes = (struct quic_routes){.decoders = calloc(contents->quic_config_count + 1, sizeof(*routes->decoders)),
				       .worker_count = worker_count,
				       .servers = calloc(places, sizeof(*routes->servers)),
				       .server_mask = places - 1};
	bool granted = routes->decoders && routes->servers;

	for (size_t i = 0; granted && i < contents->quic_config_count; i++)
		granted = add_decoder(routes, &contents->quic_configs[i]);
	for (size_t i = 0; granted && i < contents->server_id_count; i++) {
		const struct transaction_server_id *sent = &contents->server_ids[i];

		*quic_routes_find(routes, sent->service, &sent->id) =
			(struct quic_server){sent->id, sent->service, numbers[sent->backend]};
	}
	return granted || failed(failure, "cannot set up the ciphers of QUIC-LB");
}

void quic_routes_free(struct quic_routes *routes)
{
	for (const struct quic_decoder *decoder = routes->decoders; routes->decoder_count;
	     routes->decoder_count--, decoder++) {
		for (unsigned worker = 0; worker < routes->worker_count; worker++)
			EVP_CIPHER_CTX_free(decoder->ciphers[worker]);
		free(decoder->ciphers);
	}
	free(routes->decoders);
	free(routes->servers);
}
