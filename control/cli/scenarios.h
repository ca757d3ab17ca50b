/* The benchmark's scenarios: what is configured, and what traffic it gets. */
#pragma once

#include "control/config/config.h"
#include "dataplane/contract/message.h"

enum { WITH_IPV4 = 1 << IPV4, WITH_IPV6 = 1 << IPV6 };

struct scenario {
	const char *name;
	const char *traffic;
	uint32_t flows; /* 0: every packet opens a new one */
	uint32_t services;
	uint32_t backends; /* of each service */
	unsigned families; /* of the clients */
	enum forward forward;
	bool shuffled;
	bool by_default;
	enum traffic kind;
	uint32_t denied; /* how many prefixes, none of them a client's */
};

/* One with no name ends them. */
extern const struct scenario scenarios[];

struct config *scenario_config(const struct scenario *scenario);

/* One for each listen that the scenario's clients can reach. Returns how many; free them with free(). */
size_t scenario_targets(const struct scenario *scenario, const struct config *config, struct target **targets);
