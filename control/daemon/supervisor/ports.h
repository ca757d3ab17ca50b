/* Checks each port as far as can be done without DPDK, so that what is wrong gets a message of ours, and makes the
 * kernel's side of it: an XDP program, or a TAP device. */
#pragma once

#include "control/config/config.h"
#include "dataplane/contract/failure.h"

bool ports_prepare(const struct node *node, struct node_setup *setup, struct failure *failure);
