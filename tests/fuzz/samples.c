#include "tests/fuzz/fuzzer.h"

#define SAMPLE(changed)                                                                                                \
	"\n"                                                                                                           \
	" web:\n"                                                                                                      \
	"  listen: [tcp://203.0.113.10:80, 'tcp://[2001:db8::]:80']\n"                                                 \
	"  table_size: 13\n"                                                                                           \
	"  slack: 1%\n"                                                                                                \
	"  timeouts: &brief {tcp: 9s, closing: 2s, udp: 1s}\n"                                                         \
	"  max_load: 125%\n"                                                                                           \
	"  hot_split: {above: 200%, ways: 2}\n"                                                                        \
	"  locality: {prefer: client, spill_below: 70%, clients: {32.0.0.0/27: a, '2001:db8:c::/48': b}}\n"            \
	"  backends:\n"                                                                                                \
	"  - {address: 10.0.0.1, name: one, zone: a, weight: 7, capacity: 1000}\n"                                     \
	"  - {address: " changed ", zone: b}\n"                                                                        \
	"  - {address: 10.0.0.3, zone: a, state: draining}\n"                                                          \
	"  - {address: '2001:db8:b::1', zone: b}\n"                                                                    \
	" four: {listen: 'udp://203.0.0.0/8', forward: gre, scheduler: ring, points: 3, table_size: 8, timeouts: "     \
	"*brief,\n"                                                                                                    \
	"  deny: 32.0.0.0/28, allow: 32.0.0.1, quic: {id_length: 4}, affinity: roce, backends: [10.0.0.1, "            \
	"'2001:db8:b::1']}\n"                                                                                          \
	" six: {listen: 'any://[2001::/16]', gue_port: 19523, scheduler: jump, table_size: 5, timeouts: *brief,\n"     \
	"  affinity: source, quic: [{config_id: 1, server_id_length: 1, nonce_length: 5},\n"                           \
	"  {config_id: 0, server_id_length: 1, nonce_length: 4, key: 000102030405060708090a0b0c0d0e0f}],\n"            \
	"  backends: [{address: " changed ", server_id: '01'}, {address: '2001:db8:b::1', server_id: '02'}]}\n"        \
	" slots: {listen: 'tcp://203.0.113.10:4000-5000', scheduler: slots, table_size: 16, migrate: 1/h, track: "     \
	"false,\n"                                                                                                     \
	"  drain_timeout: 1m, backends: [{address: 10.0.0.1, slots: 0-3}, 10.0.0.4, " changed "]}\n"                   \
	" racks: {listen: 'tcp://203.0.113.11', scheduler: two-level, table_size: 7, timeouts: *brief,\n"              \
	"  backends: [{address: 10.0.0.1, group: x}, {address: 10.0.0.4, backup: true}, " changed "]}\n"               \
	" near: {listen: 'sctp://203.0.113.10:80', forward: l2, scheduler: rendezvous, table_size: 3, timeouts: "      \
	"*brief,\n"                                                                                                    \
	"  backends: [{address: 10.0.0.1, mac: '02:00:00:00:00:09'}]}\n"                                               \
	" bare: &bare {listen: 'tcp://203.0.113.12', forward: ipip, scheduler: modulo, table_size: 2, track: false,\n" \
	"  affinity: addresses, backends: [10.0.0.1]}\n"                                                               \
	" none: {<<: *bare, listen: 'sctp://203.0.113.10', scheduler: maglev-classic, backends: []}\n"

const char *const sample_services[] = {SAMPLE("10.0.0.2"), SAMPLE("10.0.0.9")};

bool is_small(const struct config *config)
{
	uint64_t work = 0;

	for (const struct service *service = config->services; service < config->services + config->service_count;
	     service++) {
		work += (uint64_t)service->table_size * (1 + service->locality.zone_count);
		for (uint32_t i = 0; service->scheduler->takes_points && i < service->backend_count; i++)
			work += ring_points(service->points, service->backends[i].weight);
	}
	return work < 20000;
}
