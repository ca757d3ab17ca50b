/* Orders: all that people have told this balancer, which is all that is stored. Shared among threads, so a change is
 * made on a copy. The functions here are pure; times are those of wall_time(). */
#pragma once

#include "control/state/migration.h"
#include "control/state/revision.h"

/* The operator's word on a backend, which outranks the configuration. Zeroed, it says nothing. */
struct word {
	bool gives_state;
	bool gives_weight;
	uint16_t weight;
	enum backend_state state;
	int64_t draining_since; /* whoever's drain it is; 0 while there is none */
};

struct edition {
	const struct revision *revision;
	struct word *words; /* one for each of its backends */
};

/* Which revision of a fleet. The stamp is random, as numbers can come again once etcd has been restored. */
struct fleet_mark {
	int64_t revision;
	uint64_t stamp;
};

struct orders {
	struct shared shared;
	uint64_t serial; /* rises with each copy, within one process */
	struct edition current;
	struct edition previous;	     /* for rollback; zeros if there is none */
	int64_t confirm_by;		     /* when the previous comes back unless confirmed; or 0 */
	const struct migrations *migrations; /* to the current */
	const struct history *rebuilt;	     /* for the current, from revisions that were missed; or NULL; not stored */
	struct fleet_mark fleet;	     /* whose services these are; zeros if none's */
	bool awaits_fleet;		     /* they may be out of date, as etcd has not been asked yet; not stored */
	bool serve;
	bool displaced; /* the current is an edited file, which took the place of an applied configuration at start */
	uint64_t file_digest; /* of the revision that the configuration file held when it was last taken */
	uint64_t path_digest; /* of that file's name */
};

void edition_free(struct edition edition);

/* With no configuration yet. */
struct orders *orders_create(void);
struct orders *orders_copy(const struct orders *orders);
void orders_release(const struct orders *orders);

/* Makes the revision current, and the current one previous. Each word follows its backend. */
void orders_adopt(struct orders *orders, const struct revision *revision, int64_t now);

/* The same, unless it is current already, but with the edition's own words. */
void orders_take(struct orders *orders, const struct edition *edition, int64_t now);

/* Swaps the previous for the current. A backend that comes back has the word that it left with. If the previous node
 * would need a restart, the current one stays. */
void orders_roll_back(struct orders *orders, int64_t now);

/* Starts and stops the clocks of drains. Call it after changing a word. */
void orders_time_drains(struct orders *orders, int64_t now);

static inline const struct config *orders_config(const struct orders *orders)
{
	return orders->current.revision->config;
}

/* Whether this file gives only the node and the hash key, as the services are a fleet's. */
static inline bool orders_keep_services(const struct orders *orders, const struct revision *file)
{
	return node_has_fleet(&file->config->node) && (orders->fleet.revision || file->config->omits_services);
}

/* The backend, as the word has it. */
static inline struct backend overruled(struct backend backend, const struct word *word)
{
	backend.state = word->gives_state ? word->state : backend.state;
	backend.weight = word->gives_weight ? word->weight : backend.weight;
	return backend;
}
