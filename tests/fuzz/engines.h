/* For the fuzzers that end in a data plane. */
#pragma once

#include "tests/fuzz/fuzzer.h"
#include "tests/unit/dataplane/odd_packets.h"
#include "tests/unit/dataplane/rig.h"

#include <jansson.h>

/* One of sample_services, with SAMPLE_MTU. */
struct config *sample_config(unsigned which);

/* The second sample, with the history of a change from the first. */
struct situation sample_situation(void);

uint64_t count_verdicts(const struct engine *engine);

/* Sends odd packets through the rig's snapshot as time passes, sweeps, and checks that the report adds up. */
void exercise(struct rig *rig);

/* Asserts that a data plane takes the situation, which it frees. */
void check_situation(struct situation situation);
