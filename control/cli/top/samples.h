/* The daemon's overview, asked for again and again, with the rates between one answer and the next. */
#pragma once

#include "control/cli/client.h"

/* Returns the answer to follow last, which it takes over and which may be NULL. Each counter NAME that both have gets a
 * NAME_per_second. service is NULL for the whole balancer. */
json_t *take_sample(const struct invocation *invocation, const char *service, json_t *last);
