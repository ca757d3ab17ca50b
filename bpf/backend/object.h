/* The BPF programs and their maps, which are all the state that halbach-backend has.
 *
 * A program that does nothing, the anchor, is attached to lo and holds every map. So the state belongs to one network
 * namespace, is found without a file or a pin, outlasts any other device, and ends with the namespace. */
#pragma once

#include "bpf/backend/filters.h"
#include "bpf/backend/prefix.h"

enum map { MAP_OPTIONS, MAP_ADDRESSES, MAP_SENDERS, MAP_COUNTERS, MAP_LEDGER, MAP_COUNT };

/* Maps and filters are file descriptors. Those of object_find() stay open until the command ends. */
struct object {
	bool exists;
	int maps[MAP_COUNT];
	/* Only after object_load(): */
	int filters[FILTER_COUNT];
	struct bpf_object *bpf;
};

/* What the maps tell the programs to do. */
struct orders {
	struct options options;
	struct prefixes addresses, senders;
};

/* Waits for any other command in this network namespace, then finds what the last `up` left, if anything. */
bool object_find(struct object *object, struct failure *failure);

/* Loads the programs with these orders, but attaches nothing. They share the counters and the ledger of old. */
bool object_load(struct object *object, const struct object *old, const struct orders *orders, struct failure *failure);

/* After object_load(), whether or not it succeeded. What was attached stays. */
void object_close(struct object *object);

struct orders object_orders(const struct object *object);
void orders_free(struct orders *orders);

/* Summed over all processors. */
uint64_t object_count(const struct object *object, enum outcome outcome);
