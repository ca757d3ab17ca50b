/* What stands in a configuration's way on this machine. It changes nothing, though asking for a next hop makes the
 * kernel resolve it.
 *
 * The command examines a file, and the daemon what it runs, as only that is sure to be in the balancer's namespaces and
 * to have its privileges. Any thread may. */
#pragma once

#include "control/config/config.h"
#include "control/json.h"
#include "dataplane/contract/failure.h"

#include <jansson.h>

/* The last is left out if its check has found anything else. */
enum level { LEVEL_OK, LEVEL_WARNING, LEVEL_PROBLEM, LEVEL_OK_IF_ALONE };

struct examination {
	const struct config *config;
	const struct dataplane_status *running; /* NULL for a file */
	json_t *findings;
	/* Filled in along the way. */
	struct node_setup setup;
	bool usable[MAX_PORTS];
};

/* Adds to the findings. A message that ends with "run: COMMAND" gives the finding its command. Past ten of one check,
 * they are only counted. */
void find(struct examination *examination, const char *check, enum level level, const char *format, ...)
	__attribute__((format(printf, 4, 5)));

/* The same for one of checks.h. */
void find_failure(struct examination *examination, const char *check, enum level level, const char *subject,
		  const struct failure *failure);

/* Takes over the findings, and returns them with their counts. */
json_t *conclude(struct examination *examination);

/* The first line of a file, or "". */
struct doctor_line {
	char text[256];
};

struct doctor_line read_line(const char *format, ...) __attribute__((format(printf, 1, 2)));

bool has_capability(unsigned capability);

/* In this order. Only the first needs no configuration. */
void examine_machine(struct examination *examination);
void examine_cores(struct examination *examination);
void examine_ports(struct examination *examination);
void examine_memory(struct examination *examination);
void examine_privileges(struct examination *examination);
void examine_ways(struct examination *examination);

/* All of those. */
void examine(struct examination *examination);

/* Answers of the request "probe": with the least packets, and with the largest. */
void judge_probes(struct examination *examination, json_t *small, json_t *large);
