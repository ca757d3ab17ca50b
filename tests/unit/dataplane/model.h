/* Where each packet should go, written from docs/flows.md, docs/tables.md and docs/health.md. It shares no logic with
 * the product: it keeps each flow by itself, and times in milliseconds. */
#pragma once

#include "control/config/config.h"
#include "dataplane/contract/flow.h"

enum { HOSTS = 8, MOST_MODEL_SLOTS = 512, NO_HOST = -1 };

struct model_backend {
	int host; /* which address it has */
	bool listed, backup, down, answers;
	enum backend_state state;
	unsigned weight, health; /* a percentage */
	int64_t down_since;
};

struct model_service {
	bool track, use_all;
	enum affinity affinity;
	unsigned table_size;
	struct model_backend backends[HOSTS]; /* in the order of their names */
	int slots[MOST_MODEL_SLOTS];	      /* hosts */
};

struct model_entry {
	enum { FORGOTTEN, ON_PROBATION, ESTABLISHED, CLOSING } state;
	bool by_syn, heard_again;
	int host;
	int64_t since, life;
};

struct model {
	uint64_t seed;
	int64_t now;
	struct timeouts timeouts;
};

/* By the scheduler `modulo`, under which almost any change moves almost every slot. So a lost entry shows. */
void model_fill(struct model_service *service);

uint64_t model_hash(const struct model *model, const struct flow *flow, enum affinity affinity);

/* Whether the entry is in the second after its timeout, when it may be there or not. */
bool model_is_unsure(const struct model *model, const struct model_entry *entry);

/* The packet's host, or NO_HOST. */
int model_route(const struct model *model, const struct model_service *service, const struct flow *flow,
		uint8_t tcp_flags, struct model_entry *entry);
