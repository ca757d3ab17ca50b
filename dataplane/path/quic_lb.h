/* The connection IDs of QUIC-LB (draft-ietf-quic-load-balancers): plain, one AES block, or four passes of a Feistel
 * network. Many are done at a time, so that each pass is one call of the cipher. */
#pragma once

#include "dataplane/contract/forwarding.h"

#include <openssl/evp.h>
#include <stdbool.h>

enum { QUIC_LB_MOST_AT_ONCE = 128, QUIC_LB_BLOCK = 16 };

/* NULL if there is no memory. One thread at a time may use it. It has no use without a key. */
EVP_CIPHER_CTX *quic_lb_cipher(const struct quic_config *config, bool for_decoding);

/* Each payload is what follows an ID's first octet. Up to 32 bytes are read from each. */
void quic_lb_decode(const struct quic_config *config, EVP_CIPHER_CTX *cipher, const uint8_t *const *payloads,
		    struct server_id *ids, unsigned count);

/* What a server does, for the benchmark: a payload of server ID and nonce is encoded in place, in 32 bytes of room. */
void quic_lb_encode(const struct quic_config *config, EVP_CIPHER_CTX *cipher, uint8_t *payload);
