/* How a service forwards: the settings that pass unchanged from the configuration to the packet path. */
#pragma once

#include <stdint.h>

enum forward { FORWARD_GUE, FORWARD_IPIP, FORWARD_GRE, FORWARD_COUNT };

/* Which of its live flows stay on a backend. */
enum keeps { KEEPS_NONE, KEEPS_CONNECTIONS /* TCP and SCTP */, KEEPS_ALL };

/* Seconds that a flow may be idle, each from 1 to MAX_TIMEOUT_SECONDS. SCTP has the timeout of TCP. */
struct timeouts {
	uint16_t tcp;
	uint16_t closing;
	uint16_t udp;
};

static inline const char *forward_name(enum forward forward)
{
	return (const char *const[]){"gue", "ipip", "gre"}[forward];
}
