/* What `up` is told, on its command line or in a file. An option and the key of the same name are read alike. */
#pragma once

#include "bpf/backend/prefix.h"
#include "control/cli/options.h"

#include <net/if.h>

enum { MSS_AUTO = 0, MSS_OFF = -1 };

struct settings {
	char devices[MAX_DEVICES][IF_NAMESIZE];
	unsigned device_count;
	struct prefixes addresses, senders;
	uint16_t gue_ports[MAX_GUE_PORTS]; /* 0 ends them */
	int mss;
};

extern const struct command_option config_option, device_option, address_option, from_option, gue_port_option,
	mss_option;

/* The keys of a file. */
const struct section *settings_section(void);

/* Returns an exit status, and has said why if that is not 0. Free the settings either way. */
int settings_read(struct settings *settings, const struct invocation *invocation);
void settings_free(struct settings *settings);
