/* The answers of plan, for people. */
#pragma once

#include <jansson.h>

void print_movement(json_t *answer);
void print_losses(json_t *answer);

/* A line for each service, as apply and rollback give it. */
void print_brief_plan(json_t *plan);
