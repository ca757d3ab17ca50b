/* What a change of configuration does, in words. */
#pragma once

#include "control/state/orders.h"

#include <jansson.h>

/* An array of lines. */
json_t *describe_differences(const struct edition *before, const struct edition *after);

/* Logs the first few. */
void log_differences(const char *verb, const json_t *lines);
