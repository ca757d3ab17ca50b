/* Starts Halbach's other programs, which are installed in the same folder as this one. */
#pragma once

#include "dataplane/contract/failure.h"

#include <sys/types.h>

/* arguments[0] is its name. It gets input as its standard input, prints only to standard error, and is killed if this
 * process dies. Returns 0 if it could not be started. */
pid_t start_program(char *const *arguments, int input, struct failure *failure);
