/* Finds what the operator has named, or says what may have been meant. */
#pragma once

#include "control/config/config.h"

/* NULL if there is no such service. */
const struct service *require_service(const struct config *config, const char *name, struct failure *failure);

/* By its name, or else by its address. Both return NULL if there is none. */
const struct backend *backend_called(const struct service *service, const char *name);
const struct backend *require_backend(const struct service *service, const char *name, struct failure *failure);

/* Fails if no flow of the service prefers the zone on any balancer. */
bool require_zone(const struct service *service, const char *zone, struct failure *failure);
