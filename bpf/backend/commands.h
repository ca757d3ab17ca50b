/* The commands of halbach-backend, a file each. */
#pragma once

#include "control/cli/options.h"

extern const struct command up_command, status_command, down_command;
