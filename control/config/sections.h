/* The sections of a configuration, and the readers that lead from one to the next. Every key can be reached from
 * top_section. */
#pragma once

#include "control/config/values.h"
#include "control/config/writer.h"

extern const struct section top_section;
extern const struct section node_section;
extern const struct section service_section;
extern const struct section backend_section;

/* These fill a struct config. */
key_reader read_hash_key;
key_reader read_hash_key_file;
key_reader read_services;

/* These fill a struct node. */
key_reader read_ports;
key_reader read_cores;
key_writer write_ports;
key_writer write_cores;

/* These fill a struct service. */
key_reader read_listens;
key_reader read_backends;
key_writer write_listens;
key_writer write_backends;

void node_free(struct node *node);
void service_free(struct service *service);
