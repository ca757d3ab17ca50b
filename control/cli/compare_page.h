/* The answer of compare as one HTML page, which has no script and loads nothing. */
#pragma once

#include <jansson.h>
#include <stdio.h>

void write_comparison_page(FILE *page, const char *service, json_t *answer);
