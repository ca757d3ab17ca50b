/* What losing one backend, or two, would do to the others (N+2). Each loss is tried by filling the table without them,
 * so a ring's neighbours and a group's fellows take what they really would. A pure function. */
#pragma once

#include "control/snapshot/transaction.h"

#include <jansson.h>

/* The parts of its capacity that a backend may use, in percent. */
enum { NORMAL_LIMIT = 70, LOSS_LIMIT = 80 };

/* A key for each service; given a name, only that one. traffic has packets a second by the name of a service, or by ""
 * for any other. */
json_t *answer_losses(const struct situation *situation, const char *only, const json_t *traffic);
