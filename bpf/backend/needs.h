/* The things that a backend needs of its machine, each as a number that can be read and written.
 *
 * So one piece of code can meet any need, tell whether it is met, and put back what was there before. */
#pragma once

#include "bpf/backend/object.h"
#include "bpf/backend/routing.h"

/* Needs are met in this order and undone in the opposite one: ARP is silenced before an address appears, and an address
 * is there before packets are unwrapped to it. The ledger holds these numbers: see ANCHOR. */
enum need_kind {
	NEED_QDISC,
	NEED_ANCHOR,
	NEED_LOOPBACK_UP,
	NEED_NO_ARP_ANSWERS,
	NEED_NO_ARP_SOURCE,
	NEED_LOOSE_REVERSE_PATH,
	NEED_NO_GRO_LIST,
	NEED_NO_GRO_FORWARDING,
	NEED_ADDRESS,
	NEED_MSS,
	NEED_UNWRAP,
	NEED_KIND_COUNT,
};

/* In the order in which they are met, and none twice. */
struct needs {
	struct need *items;
	unsigned count;
};

struct machine {
	const struct object *object;
	struct routing routing;
};

struct need_text {
	char text[128];
};

void needs_add(struct needs *needs, struct need need);
bool needs_have(const struct needs *needs, const struct need *need);

/* Such as "net.ipv4.conf.all.arp_ignore=1". */
struct need_text need_text(const struct need *need);

/* Whether it is met by attaching one of our programs. */
bool need_is_filter(const struct need *need);

bool need_is_met(const struct need *need, const struct machine *machine);

/* Gives the value that was there, for need_undo(). */
bool need_meet(const struct need *need, const struct machine *machine, int *found, struct failure *failure);

/* Does nothing if the thing is gone, or if someone else has changed it since. */
bool need_undo(const struct need *need, const struct machine *machine, int found, struct failure *failure);

/* Lets machine's program take the place of the one that meets this need for a filter. */
bool need_renew(const struct need *need, const struct machine *machine, struct failure *failure);
