/* What becomes of a packet that does not fit its tunnel. docs/forwarding.md gives the rules. */
#pragma once

#include "dataplane/path/burst.h"

/* Returns its verdict. If that is VERDICT_FORWARDED, it has been wrapped, whole or in pieces. */
enum verdict settle_oversize(struct worker *worker, const struct snapshot *snapshot, struct packet *packet,
			     struct rte_mbuf *mbuf);
