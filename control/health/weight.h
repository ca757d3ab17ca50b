/* A backend's standing: how many new flows it gets, and whether its live flows stay. */
#pragma once

#include "control/config/config.h"

struct standing {
	uint32_t weight; /* effective */
	enum keeps keeps;
	uint16_t way; /* its place in the list of ways, or NO_WAY */
};

/* One for each of the configuration's backends, by the configuration alone, with one way for each family. */
struct standing *configured_standings(const struct config *config);
