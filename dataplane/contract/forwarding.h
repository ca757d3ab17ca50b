/* How a service forwards: the settings that pass unchanged from the configuration to the packet path. */
#pragma once

#include <stdint.h>

enum forward { FORWARD_GUE, FORWARD_IPIP, FORWARD_GRE, FORWARD_L2, FORWARD_COUNT };

/* What picks a new flow's slot. */
enum affinity { AFFINITY_FLOW, AFFINITY_SOURCE, AFFINITY_ADDRESSES, AFFINITY_ROCE, AFFINITY_COUNT };

/* Which of its live flows stay on a backend. */
enum keeps { KEEPS_NONE, KEEPS_CONNECTIONS /* TCP and SCTP */, KEEPS_ALL };

/* Seconds that a flow may be idle, each from 1 to MAX_TIMEOUT_SECONDS. SCTP has the timeout of TCP. */
struct timeouts {
	uint16_t tcp;
	uint16_t closing;
	uint16_t udp;
};

enum {
	QUIC_CONFIGS = 7, /* of QUIC-LB; the eighth config_id means that an ID cannot be routed */
	QUIC_LEAST_NONCE = 4,
	QUIC_MOST_PAYLOAD = 19, /* the server's ID and the nonce */
	QUIC_MOST_SERVER_ID = QUIC_MOST_PAYLOAD - QUIC_LEAST_NONCE,
	QUIC_MOST_ID = 20,
	QUIC_KEY_SIZE = 16,
};

struct quic_config {
	uint8_t config_id;
	uint8_t server_id_length;
	uint8_t nonce_length;
	uint8_t encrypted;
	uint8_t key[QUIC_KEY_SIZE];
};

/* Its unused bytes are zero, so it can be hashed and compared as bytes. */
struct server_id {
	uint8_t bytes[QUIC_MOST_SERVER_ID];
	uint8_t length; /* 0 for none */
};

static inline const char *forward_name(enum forward forward)
{
	return (const char *const[]){"gue", "ipip", "gre", "l2"}[forward];
}

static inline const char *affinity_name(enum affinity affinity)
{
	return (const char *const[]){"flow", "source", "addresses", "roce"}[affinity];
}
