/* A list of services, or of one's backends: sorted, scrolled, and with as many columns as fit. */
#pragma once

#include "control/cli/output.h"

struct pane {
	bool of_backends;
	struct row {
		const char *name;
		const json_t *item;
	} * rows;
	int count, first, height;
	int cursor;   /* below count, or 0 */
	char *chosen; /* the name at the cursor, which follows it when the order changes; NULL while the first will do
		       */
};

/* The items must last until the next call. */
void pane_fill(struct pane *pane, json_t *items, bool by_name);
void pane_move(struct pane *pane, int rows);
void pane_draw(struct pane *pane, const char *title, int top, int height, bool has_focus);
void pane_free(struct pane *pane);
