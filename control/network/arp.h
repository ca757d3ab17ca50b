/* `announce: arp`: answers ARP and neighbour solicitations for service addresses, on the ports' kernel interfaces. For
 * the event loop's thread. */
#pragma once

#include "control/network/served.h"
#include "dataplane/contract/failure.h"

#include <event2/event.h>

struct arp;

struct arp *arp_create(struct event_base *loop, const struct node *node, struct failure *failure);
void arp_free(struct arp *arp);

/* Answers for these addresses, which it takes over, and for no others. Those that are new are announced unasked, so
 * that neighbours drop what they had cached. */
void arp_answer_for(struct arp *arp, struct served served);
