/* The answers of changes, for people. */
#pragma once

#include "control/cli/output.h"

/* How a change ends: "as generation 8" or "generation 7 stays", or the same of a fleet's revision. */
struct short_text change_outcome(const json_t *answer);
void print_warnings(const json_t *answer);

/* What apply and rollback have done. */
void print_changes(json_t *answer);
