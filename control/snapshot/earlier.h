/* A situation's earlier tables, as the transaction and `lookup` need them. */
#pragma once

#include "control/history/history.h"
#include "dataplane/contract/hops.h"

struct earlier_counts {
	size_t tables, heirs;
};

struct earlier_counts earlier_count(const struct situation *situation);

/* Writes all but which of the transaction's tables each one is. The services must be written already. */
void earlier_write(char *file, const struct transaction *head, const struct situation *situation);

/* The hops of a TCP packet that goes to the service's backend `first` as a guess, as in the packet path. owner has its
 * slot now, and hash picks that. */
struct itinerary earlier_itinerary(const struct situation *situation, const struct service *service, uint16_t first,
				   uint16_t owner, uint64_t hash);
