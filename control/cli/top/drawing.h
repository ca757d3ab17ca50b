/* Text, numbers and bars on the terminal. Nothing wraps: what does not fit is cut off. */
#pragma once

#include "control/cli/output.h"

enum ink { INK_PLAIN, INK_GOOD, INK_WARNING, INK_BAD, INK_HEADING, INK_CHOSEN };

void prepare_inks(void);

/* Up to width columns of it; a name that is cut off ends in a ~. Returns how many it took. */
int draw_text(int row, int column, int width, enum ink ink, const char *text);

/* Of width columns, with a track, filled to a fraction. */
struct short_text bar_text(double fraction, int width);

/* 950, 1.20k, 34.5M: at most five characters. */
struct short_text scaled(double number);

/* A rate times factor, scaled; or - until it is known. */
struct short_text rate_text(const json_t *object, const char *key, double factor);

/* Phrases one after the other, on as many rows as they need, up to a limit. */
struct paragraph {
	int row, column, last_row;
};

void paragraph_add(struct paragraph *paragraph, enum ink ink, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* The next phrase starts a row. */
void paragraph_end(struct paragraph *paragraph);
