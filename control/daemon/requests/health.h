/* What status, services and backends say of health. Each adds fields to an answer. */
#pragma once

#include "control/daemon/view.h"

#include <jansson.h>

void add_balancer_health(json_t *answer, const struct view *view, const struct monitor *monitor);
void add_service_health(json_t *answer, const struct view *view, const struct service *service);
void add_backend_health(json_t *answer, const struct view *view, const struct service *service,
			const struct backend *backend);
