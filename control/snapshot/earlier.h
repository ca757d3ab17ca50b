/* A situation's earlier tables, as the transaction and `lookup` need them. */
#pragma once

#include "control/history/history.h"

#include <jansson.h>

struct earlier_counts {
	size_t tables, heirs;
};

/* history may be NULL. */
struct earlier_counts earlier_count(const struct history *history);

/* Writes all but which of the transaction's tables each one is. The services must be written already. */
void earlier_write(char *file, const struct transaction *head, const struct situation *situation);

/* Adds the "hops" that the packet path gives a packet of the flow that goes to `first` as a guess, if there are any. */
void add_hops(json_t *answer, const struct situation *situation, const struct service *service, const struct flow *flow,
	      const struct backend *first);
