/* --help, from the tables of commands and options. */
#pragma once

#include "control/cli/options.h"

#include <stdio.h>

void print_program_help(FILE *stream, const struct program *program);
void print_command_usage(FILE *stream, const struct program *program, const struct command *command);
void print_command_help(const struct program *program, const struct command *command);
