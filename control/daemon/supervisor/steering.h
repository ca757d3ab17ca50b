/* Attaches the XDP program of bpf/steer.bpf.c. It is held by a file that only this process has, so it stays while data
 * planes come and go, and nothing is left once this process has ended, however it ends. */
#pragma once

#include "dataplane/contract/failure.h"

/* *prefixes and *unheard are the maps that the program is to share; where they are -1, they are set to its own. */
bool steering_attach(const char *interface, int *prefixes, int *unheard, struct failure *failure);
