/* The stages of a burst. Their files are compiled once for each instruction set, with ISA set to its name. */
#pragma once

#include "dataplane/path/burst.h"

#define JOIN_NAMES(name, isa) name##_##isa
#define NAME_FOR(name, isa) JOIN_NAMES(name, isa)

#define forward_burst NAME_FOR(forward_burst, ISA)
#define parse_packets NAME_FOR(parse_packets, ISA)
#define recall_flows NAME_FOR(recall_flows, ISA)
#define choose_backends NAME_FOR(choose_backends, ISA)
#define wrap_packets NAME_FOR(wrap_packets, ISA)

/* Reads the headers, hashes the flow and finds the service. */
void parse_packets(struct worker *worker, const struct snapshot *snapshot);

/* Gives each packet of an established flow its backend, and lists the others as undecided. */
void recall_flows(struct worker *worker, const struct snapshot *snapshot);

/* Settles the undecided packets, by their entries or else by the table, and tracks the new flows. */
void choose_backends(struct worker *worker, const struct snapshot *snapshot);

/* Puts on the outer headers, and counts every packet's verdict. */
void wrap_packets(struct worker *worker, const struct snapshot *snapshot);
