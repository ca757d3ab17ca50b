/* A set of served prefixes: what a balancer tells the network of, in either way. */
#pragma once

#include "control/snapshot/transaction.h"

struct served_prefix {
	struct address address;
	uint8_t length;
	uint8_t announcements_owed; /* for arp.c; no part of what the prefix is */
};

struct served {
	struct served_prefix *items; /* for free(); once settled, in order and none twice */
	size_t count;
};

/* The prefixes of the services that forward, except a /0. It is settled. */
struct served served_in(const struct situation *situation);

void served_settle(struct served *served);
const struct served_prefix *served_find(const struct served *served, const struct served_prefix *prefix);
