/* `announce: arp`: answers ARP and neighbour solicitations for service addresses, on the ports' kernel interfaces. For
 * the event loop's thread. */
#pragma once

#include "control/config/config.h"
#include "dataplane/contract/failure.h"

#include <event2/event.h>

struct arp;

struct arp *arp_create(struct event_base *loop, const struct node *node, struct failure *failure);
void arp_free(struct arp *arp);

/* Answers for the addresses of these listens from now on, and for no others. Those that are new are announced unasked,
 * so that neighbours drop what they had cached. The listens may repeat, and none is a /0; they are copied. */
void arp_answer_for(struct arp *arp, const struct listen *listens, size_t count);
