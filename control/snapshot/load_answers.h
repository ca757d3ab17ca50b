/* What max_load, hot_split and locality add to the answers of commands. Each adds nothing where they are off. */
#pragma once

#include "control/snapshot/locality.h"

#include <jansson.h>

/* The zone that a table prefers, and how it fares. */
void add_preference(json_t *answer, const struct preference *preference);

/* report may be NULL. */
void add_service_load(json_t *answer, const struct situation *situation, const struct service *service,
		      const struct report *report);
void add_backend_load(json_t *answer, const struct service *service, const struct backend *backend,
		      const struct report *report);
