/* A transaction: all that the data plane needs to forward, which it takes whole or refuses whole.
 *
 * It travels as a sealed memory file: this header, then the parts that the header places. It always lists every
 * service, backend and table, but carries the slots only of tables that the data plane does not hold yet. */
#pragma once

#include "dataplane/contract/address.h"
#include "dataplane/contract/forwarding.h"
#include "dataplane/contract/load.h"

#include <net/ethernet.h>
#include <xxhash.h>

enum { NO_TABLE = 0xffff, NO_WAY = 0xffff, NO_HEIR = 0xffff, PART_ALIGNMENT = 64 };

/* Where something lies in the file, in bytes. */
struct part {
	uint64_t offset; /* a multiple of PART_ALIGNMENT */
	uint64_t size;
};

/* Some of the items of a part. */
struct run {
	uint32_t first;
	uint32_t count;
};

struct transaction_service {
	uint64_t key; /* the hash of its name */
	uint32_t first_backend;
	uint32_t backend_count;
	uint16_t table; /* or NO_TABLE, if no backend takes new flows */
	uint16_t gue_port;
	struct timeouts timeouts;
	uint8_t forward;
	uint8_t affinity;
	uint8_t quic_id_length; /* of the IDs that are to be learned, or 0 */
	uint8_t second_chance;
	struct run earlier_tables; /* by their labels, and then the newest first */
	struct run quic_configs;
	struct run filters[FAMILY_COUNT]; /* of edges; empty if every client is allowed */
	struct load_rules load;
	struct run zones[FAMILY_COUNT]; /* of zone edges and their labels; empty if every client has label 0 */
	struct run zone_tables;		/* for labels from 1 on, each of the size of `table`, which is for label 0 */
};

/* A table that a service has had, for second chance. */
struct transaction_earlier_table {
	struct run heirs; /* one for each backend that it had: the index that its address has now, or NO_HEIR */
	uint16_t table;
	uint8_t label; /* of the clients that it is for */
};

/* Of a backend that has one. No two in a service are equal. */
struct transaction_server_id {
	uint32_t service;
	uint32_t backend; /* its place among all */
	struct server_id id;
};

struct transaction_backend {
	struct address address;
	uint8_t keeps;
	uint16_t way; /* of the same family, except for l2; with NO_WAY, what is sent to it is dropped */
	struct due due;
};

/* The way to a backend. It has no padding, so it can be compared as bytes. */
struct way {
	struct address source;
	struct ether_addr source_mac; /* zeros for the port's own */
	struct ether_addr next_hop_mac;
	uint8_t port;
	uint16_t vlan; /* 0 for no tag */
	uint16_t mtu;  /* 0 for no limit */
};

struct transaction_table {
	XXH128_hash_t id; /* equal only for equal slots */
	uint32_t size;
	struct part slots; /* of 16 bits, each an index into its service's backends; empty if already held */
};

struct transaction {
	uint64_t generation; /* these two mean nothing to the data plane, which keeps them for the next control plane */
	uint64_t digest;
	uint64_t seed;
	struct part services; /* each with the next run of backends */
	struct part backends;
	struct part ways;
	struct part tables; /* in the order of their ids */
	struct part earlier_tables;
	struct part heirs;   /* of 16 bits */
	struct part listens; /* a struct listen_index */
	struct part edges;   /* each a filter_edge */
	struct part quic_configs;
	struct part server_ids;
	struct part zone_edges;	 /* each a filter_edge */
	struct part zone_labels; /* a byte for each of those */
	struct part zone_tables; /* of 16 bits, each a place among the tables */
};
