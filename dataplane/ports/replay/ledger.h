/* Replay's own record of where every flow went, from which it counts flows and broken flows.
 *
 * It owes nothing to the flow table, on which it is the check, and never forgets: it is the one thing in replay that
 * grows, by 21 to 43 bytes a flow. */
#pragma once

#include "dataplane/contract/report.h"
#include "dataplane/snapshot/snapshot.h"

struct ledger;

struct ledger *ledger_create(void);
void ledger_free(struct ledger *ledger);

/* identity is a hash of the flow that does not depend on the hash key. */
void ledger_prefetch(const struct ledger *ledger, uint64_t identity);

/* Notes a forwarded packet. Returns false if memory has run out. */
bool ledger_note(struct ledger *ledger, uint64_t identity, uint8_t tcp_flags, uint16_t number);

/* Call it after each commit. */
void ledger_follow_snapshot(struct ledger *ledger, const struct snapshot *snapshot);

void ledger_report(const struct ledger *ledger, const struct snapshot *snapshot, struct report *report);
