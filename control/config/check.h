/* How a service's backends are probed, and asked for their load. Times are in milliseconds. */
#pragma once

#include "dataplane/contract/address.h"

enum check_type { CHECK_TCP, CHECK_HTTP, CHECK_HTTPS, CHECK_UDP, CHECK_DNS, CHECK_ICMP, CHECK_TYPE_COUNT };
enum via { VIA_TUNNEL, VIA_DIRECT };
enum all_down { ALL_DOWN_USE_ALL, ALL_DOWN_DROP };

enum { MAX_CHECK_BYTES = 1024, MAX_STATUS_RANGES = 8 };

struct bytes {
	uint8_t *items;
	uint32_t count;
};

struct statuses {
	uint16_t ranges[MAX_STATUS_RANGES][2]; /* the first and the last of each; zeros once there are no more */
};

/* What the file does not give is zero, but for the port. */
struct check {
	bool given;
	enum check_type type;
	enum via via;
	struct address address;
	uint16_t port;
	char *path;
	char *host;
	struct statuses statuses;
	struct bytes send;
	struct bytes expect;
	char *ca_file;
	bool verify;
	uint32_t interval;
	uint32_t timeout;
	uint8_t rise;
	uint8_t fall;
	bool graded;
};

struct agent {
	uint16_t port; /* 0 for no agent */
	uint32_t interval;
};

struct service;

/* The service address that probes of this family go to through the tunnel, or the unspecified address. */
struct address check_address(const struct service *service, enum family family);

/* NULL just past the last. */
const char *all_down_name(unsigned index);

void check_free(struct check *check);
