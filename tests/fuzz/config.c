/* A configuration file. Its mistakes must be printable; or else its canonical text must read back as itself, and a data
 * plane must take it. */
#include "control/config/canonical.h"
#include "tests/fuzz/engines.h"

#define KEY "hash_key: sixteen characters or more\n"

static const char *const seeds[] = {
	"\xef\xbb\xbf" KEY "services: {}\r\n",
	"hash_key_file: key\nnode: {etcd: {endpoints: ['https://192.0.2.5:2379'], prefix: /p, name: n, ca_file: a,\n"
	" cert_file: b, key_file: c}}\n",
	KEY
	"node: {ports: [eth1, 3B:00.0, 'net_memif0,role=server'], cores: '7,2-3', source: ['2001:db8::9', 192.0.2.1],\n"
	" gateway_mac: 02:AB:00:00:00:01, mtu: 1500, flows: 5_000, zone: a, socket: s, state: /t, announce: arp,\n"
	" metrics: '[::]:9641', standby: true, eal: [-v]}\nservices: {}\n",
	KEY
	"services:\n  a:\n    listen: tcp://203.0.113.1:80\n    agent: {port: 9, interval: 2s}\n    slow_start: 1m\n"
	"    all_down: drop\n    check: {type: https, via: direct, port: 1, path: /a, host: a.example, verify: true,\n"
	"      status: [200, 400-404], expect: \"hex:00ff\", ca_file: a, interval: 1.5s, timeout: 20ms, rise: 1,\n"
	"      fall: 2, graded: false}\n",
	KEY "services: {a: {listen: 'udp://[::/0]:53', second_chance: no, locality: on, hot_split: on, table_size: 7,\n"
	    " check: {type: udp, address: '2001:db8::1', send: \"a\\r\\n\"}, backends: [10.0.0.1]}}\n",
	KEY "services: {\"\\u6771\": {listen: udp://203.0.113.1, check: {type: dns, host: a.example}}}\n",
};

static void prepare(void)
{
	char *sample = format_text(KEY "services: %s", sample_services[0]);

	put_file(SCRATCH "key", KEY, strlen(KEY));
	sow(sample, strlen(sample));
	free(sample);
	for (size_t i = 0; i < COUNT(seeds); i++)
		sow(seeds[i], strlen(seeds[i]));
}

static void check_canonical_text(const struct config *config)
{
	struct mistakes mistakes = {0};
	size_t length;
	char *first = config_text(config, &length, NULL);
	struct config *again = config_from_text(first, length, config->seed, &mistakes);

	if (!again)
		assert_string_equal(mistakes.items->cause, first);

	char *second = config_text(again, &length, NULL), *shown = config_shown_text(config);

	assert_string_equal(first, second);
	check_text(shown);
	config_free(again);
	free(first);
	free(second);
	free(shown);
}

static void try(const uint8_t *bytes, size_t size)
{
	struct mistakes mistakes = {0};
	struct config *config = config_parse(SCRATCH "halbach.yaml", (const char *)bytes, size, &mistakes);

	assert_int_equal(!config, mistakes.count > 0);
	for (size_t i = 0; i < mistakes.count; i++)
		check_text(mistakes.items[i].cause);
	if (config)
		check_canonical_text(config);
	if (config && config->service_count && is_small(config))
		check_situation(offline_situation(config));
	config_free(config);
	mistakes_free(&mistakes);
}

const struct fuzzer config_fuzzer = {"config", prepare, try};
