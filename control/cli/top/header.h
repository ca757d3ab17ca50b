/* The top of the screen: the balancer as a whole. */
#pragma once

#include <jansson.h>

/* Returns how many rows it took. */
int draw_header(json_t *sample, int most_rows);
