/* Which of a backend's paths its packets take, or why none will do. It asks the kernel nothing, so a path is left as
 * soon as its link or its neighbour is known to have failed. */
#pragma once

#include "control/network/next_hops_targets.h"
#include "control/network/own_addresses.h"

struct machine {
	struct links links;
	struct own_addresses own;
	struct address source[FAMILY_COUNT]; /* these two as in struct node */
	struct ether_addr gateway_mac;
};

/* Every byte of the result is set, so that it can be compared. */
void choose_reach(const struct machine *machine, const struct target *target, struct reach *reach);

void choose_reach_on_link(const struct machine *machine, const struct target *target, bool mac_given,
			  struct reach *reach);

bool machine_port_is_up(const struct machine *machine, unsigned port);
