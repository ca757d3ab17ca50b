#include "dataplane/path/quic_lb.h"

#include <string.h>

typedef uint8_t block __attribute__((vector_size(QUIC_LB_BLOCK), aligned(1)));

enum { LEFT, RIGHT };

static unsigned payload_size(const struct quic_config *config)
{
	return config->server_id_length + config->nonce_length;
}

EVP_CIPHER_CTX *quic_lb_cipher(const struct quic_config *config, bool for_decoding)
{
	EVP_CIPHER_CTX *cipher = EVP_CIPHER_CTX_new();
	const bool decrypts = for_decoding && payload_size(config) == QUIC_LB_BLOCK;

	if (cipher && EVP_CipherInit_ex(cipher, EVP_aes_128_ecb(), NULL, config->key, NULL, !decrypts) &&
	    EVP_CIPHER_CTX_set_padding(cipher, false))
		return cipher;
	EVP_CIPHER_CTX_free(cipher);
	return NULL;
}

static void run_cipher(EVP_CIPHER_CTX *cipher, block *blocks, unsigned count)
{
	EVP_CipherUpdate(cipher, (uint8_t *)blocks, &(int){0}, (const uint8_t *)blocks, count * sizeof(*blocks));
}

static block first_bytes(unsigned count)
{
	return (block)((block){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15} < (uint8_t)count);
}

struct network {
	unsigned size, count;
	block masks[2];
	block halves[2][QUIC_LB_MOST_AT_ONCE];
};

/* With an odd size, the halves share the middle byte, a nibble each. */
static void split(struct network *network, unsigned size, const uint8_t *const *payloads, unsigned count)
{
	network->size = size;
	network->count = count;
	network->masks[LEFT] = network->masks[RIGHT] = first_bytes((size + 1) / 2);
	if (size % 2) {
		network->masks[LEFT][size / 2] = 0xf0;
		network->masks[RIGHT][0] = 0x0f;
	}
	for (unsigned i = 0; i < count; i++) {
		network->halves[LEFT][i] = *(const block *)payloads[i] & network->masks[LEFT];
		network->halves[RIGHT][i] = *(const block *)(payloads[i] + size / 2) & network->masks[RIGHT];
	}
}

/* Odd passes mix the left half into the right, and even ones the right into the left. Each undoes itself. */
static void run_pass(struct network *network, EVP_CIPHER_CTX *cipher, uint8_t pass)
{
	const unsigned to = pass % 2 ? RIGHT : LEFT;
	const block tail = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, network->size, pass};
	block mixes[QUIC_LB_MOST_AT_ONCE];

	for (unsigned i = 0; i < network->count; i++)
		mixes[i] = network->halves[!to][i] | tail;
	run_cipher(cipher, mixes, network->count);
	for (unsigned i = 0; i < network->count; i++)
		network->halves[to][i] ^= mixes[i] & network->masks[to];
}

static void join(const struct network *network, unsigned i, uint8_t *payload)
{
	memset(payload, 0, 2 * QUIC_LB_BLOCK);
	*(block *)(payload + network->size / 2) = network->halves[RIGHT][i];
	*(block *)payload |= network->halves[LEFT][i];
}

static void decode_network(const struct quic_config *config, EVP_CIPHER_CTX *cipher, const uint8_t *const *payloads,
			   block *plain, unsigned count)
{
	/* The last pass is only for the right half, which a short server ID does not reach. */
	const bool needs_right = config->server_id_length > payload_size(config) / 2;
	struct network network;

	split(&network, payload_size(config), payloads, count);
	for (uint8_t pass = 4; pass > !needs_right; pass--)
		run_pass(&network, cipher, pass);
	for (unsigned i = 0; i < count; i++) {
		uint8_t payload[2 * QUIC_LB_BLOCK];

		if (needs_right)
			join(&network, i, payload);
		plain[i] = needs_right ? *(block *)payload : network.halves[LEFT][i];
	}
}

void quic_lb_decode(const struct quic_config *config, EVP_CIPHER_CTX *cipher, const uint8_t *const *payloads,
		    struct server_id *ids, unsigned count)
{
	const block mask = first_bytes(config->server_id_length);
	const block length = ~first_bytes(offsetof(struct server_id, length)) & config->server_id_length;
	block *plain = (block *)ids;

	if (config->encrypted && payload_size(config) != QUIC_LB_BLOCK) {
		decode_network(config, cipher, payloads, plain, count);
	} else {
		for (unsigned i = 0; i < count; i++)
			plain[i] = *(const block *)payloads[i];
		if (config->encrypted)
			run_cipher(cipher, plain, count);
	}
	for (unsigned i = 0; i < count; i++)
		plain[i] = (plain[i] & mask) | length;
}

void quic_lb_encode(const struct quic_config *config, EVP_CIPHER_CTX *cipher, uint8_t *payload)
{
	struct network network;

	if (!config->encrypted)
		return;
	if (payload_size(config) == QUIC_LB_BLOCK) {
		run_cipher(cipher, (block *)payload, 1);
		return;
	}
	split(&network, payload_size(config), (const uint8_t *[]){payload}, 1);
	for (uint8_t pass = 1; pass <= 4; pass++)
		run_pass(&network, cipher, pass);
	join(&network, 0, payload);
}
