/* The stated limits. The control plane refuses what is past them; the data plane sizes its fields by them. */
#pragma once

enum {
	MAX_SERVICES = 10000,
	MAX_LISTENS = 100000,
	MAX_SERVICE_BACKENDS = 10000,
	MAX_BACKENDS = 60000, /* in all, counted once per service */
	MAX_SLOTS = 1048573,
	MAX_TIMEOUT_SECONDS = 12 * 60 * 60,
	MAX_FLOWS = 500000000, /* of one worker */
	MAX_WORKERS = 64,
	MAX_PORTS = 8,
	MAX_EAL_ARGUMENTS = 32,
	MAX_ARGUMENT_SIZE = 256, /* of a port or a DPDK argument, with its NUL */
};
