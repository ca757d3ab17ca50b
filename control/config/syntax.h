/* libyaml's events, one at a time. A syntax error ends them, and is reported with its likely cause and cure. */
#pragma once

#include "control/config/report.h"

#include <yaml.h>

struct syntax {
	yaml_event_t event; /* the current one */
	yaml_parser_t parser;
	struct report *report;
	const char *text;
	size_t length;
	size_t offset;		  /* of the first byte that the parser has not had */
	yaml_mark_t scalar_start; /* of the last scalar */
	yaml_mark_t scalar_end;
};

void syntax_open(struct syntax *syntax, const char *text, size_t length, struct report *report);
void syntax_close(struct syntax *syntax);

/* Moves to the next event, or reports why there is none. */
bool syntax_next(struct syntax *syntax);

static inline struct place syntax_place(yaml_mark_t mark)
{
	return (struct place){mark.line + 1, mark.column + 1};
}
