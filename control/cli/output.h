/* Printing for people and for scripts. Colour appears only on a terminal. */
#pragma once

#include "control/json.h"

#include <stdio.h>

enum colour { COLOUR_NONE, COLOUR_BOLD, COLOUR_GOOD, COLOUR_BAD };

bool is_terminal(FILE *stream);

/* The escape sequence, or "". */
const char *colour(FILE *stream, enum colour colour);

struct short_text {
	char text[96];
};

/* 1,234,567 */
struct short_text with_commas(uint64_t number);

/* 1 flow, 2 flows */
struct short_text counted(uint64_t number, const char *noun);

/* A percentage, then a bar that is full at `most`. */
struct short_text share_bar(uint64_t part, uint64_t whole, uint64_t most);

/* Columns that fit their cells. A heading that starts with '>' is aligned to the right, and so is its column. */
struct grid {
	const char *const *headings;
	unsigned column_count;
	char **cells;
	size_t cell_count;
};

/* headings ends with NULL. */
struct grid grid_start(const char *const *headings);
void grid_add(struct grid *grid, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* It also frees the cells. */
void grid_print(struct grid *grid, FILE *stream, int indent);

/* To standard output; it takes the reference. */
void print_json(json_t *document);

/* The greatest of this field, over the members of an object. */
uint64_t greatest_field(json_t *objects, const char *key);

/* An object's keys in the order in which people count (web-2, web-10), then NULL. Free the array with free(). */
const char **keys_in_order(json_t *object);
