/* Flow entries, for the packets that cannot simply use their own: they read any worker's table, or overrule an entry.
 *
 * Another worker may be rewriting an entry as it is read. The reader then gets the old flow's backend or the new one's,
 * and an entry is only ever rewritten when its flow had no claim to it. */
#pragma once

#include "dataplane/path/burst.h"

struct inquiry {
	const struct snapshot *snapshot;
	uint64_t hash;
	uint16_t service;
	uint8_t protocol;
	uint32_t now;
};

/* The backend on which this table keeps the flow, and the entry; or NO_NUMBER. It writes nothing to the table. */
uint16_t entries_find(struct flow_table table, const struct inquiry *inquiry, struct entry *entry);

/* The same from the other workers' tables, and the elders'. */
uint16_t entries_find_elsewhere(const struct worker *worker, const struct inquiry *inquiry);

/* Makes the worker's own table keep the flow on this backend, if there is room. */
void entries_impose(struct worker *worker, const struct inquiry *inquiry, uint16_t number);

static inline struct inquiry inquire_about(const struct packet *packet, const struct snapshot *snapshot, uint32_t now)
{
	return (struct inquiry){snapshot, packet->hash, packet->match.service, packet->protocol, now};
}
