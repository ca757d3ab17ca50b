/* Prints a program's tables as JSON, from which the build renders man pages, completions and schemas.
 *
 * It is linked with the program's own objects, and takes the place of program_run(), so it sees exactly what the
 * parsers see. It is not installed. */
#pragma once

#include <jansson.h>

struct section;

json_t *describe_section(const struct section *section);

/* What is not in the table of commands: "configuration", and the "words" that a kind of operand can be. Each program
 * has its own. */
json_t *describe_the_rest(void);
