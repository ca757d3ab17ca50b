#pragma once

#include "control/cli/options.h"

/* Runs the terminal until the user leaves. service is the one to start on, or NULL. Returns the exit status. */
int show_screen(const struct invocation *invocation, const char *service, int interval_milliseconds);
