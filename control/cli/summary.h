/* What a replay did, gathered over all the configurations that it ran with, as the document that --json prints. */
#pragma once

#include "control/config/config.h"
#include "dataplane/contract/report.h"

#include <jansson.h>
#include <stdio.h>

/* Adds what happened under one configuration, between two reports. before is NULL for the first. */
void summary_add(json_t *summary, const struct config *config, const struct report *before, const struct report *after);

void summary_print(FILE *stream, json_t *summary);
