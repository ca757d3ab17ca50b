/* `announce: route`: a route on halbach0 for each served prefix, which BIRD learns. For the event loop's thread.
 *
 * The device belongs to `halbach run`, so the routes outlive this process and its successor takes them over. `run` sets
 * the device down while the data plane does not forward, which clears them; they are put back when it comes up. */
#pragma once

#include "control/network/served.h"

#include <event2/event.h>

struct service_routes;

/* It leaves the routes that are there alone until it is first told what to keep. */
struct service_routes *service_routes_create(struct event_base *loop, struct failure *failure);

/* Keeps routes for these, which it takes over, and for no others. */
void service_routes_keep(struct service_routes *routes, struct served served);
