/* What the daemon does for `halbach fleet`, and for `halbach backend` in a fleet. Each talks to etcd on its client's
 * thread, and changes nothing here: this balancer follows the journal as the others do. */
#pragma once

#include "control/daemon/requests/requests.h"
#include "control/fleet/etcd.h"

request_handler request_fleet_status, request_fleet_apply, request_fleet_rollback, request_fleet_backend;

/* The answer to them all on a balancer that has no node.etcd. */
json_t *refuse_for_want_of_a_fleet(void);

/* Waits until each balancer that is heard from runs this revision, or has refused it. Adds "balancers" to the answer,
 * a warning for each that is silent, and an "error" unless all others run it. */
void await_fleet(const struct fleet *fleet, struct etcd *etcd, uint64_t revision, json_t *answer);
