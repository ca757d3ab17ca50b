/* The HTTP server of node.metrics: /metrics, /healthz and /readyz.
 *
 * It runs on the event loop, so an answer shows that the loop is alive. Pages of metrics, which need the data plane,
 * are written aside, one at a time; scrapes that come meanwhile share the next. */
#pragma once

#include "control/daemon/control.h"

/* Does nothing if the endpoint is off. */
bool http_start(struct control *control, const struct http_endpoint *endpoint, struct failure *failure);
