/* The forms in which sightings are written. */
#pragma once

#include "control/config/config.h"
#include "dataplane/contract/mirror.h"

#include <stdio.h>

/* trace is the sighting's, with its number, and its time since the first. */
typedef void form(FILE *stream, const struct sighting *sighting, const struct trace *trace,
		  const struct config *config);

form write_as_line, write_as_json, write_as_pcapng;

/* What comes before any packet: an interface for each port. */
void start_pcapng(FILE *stream, const struct node *node);
