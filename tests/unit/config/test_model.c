/* What a configuration's text becomes. The wording and places of mistakes are tested through `halbach check`. */
#include "control/config/notation.h"
#include "control/config/text.h"
#include "control/memory.h"
#include "dataplane/contract/flow.h"
#include "tests/unit/testing.h"

#include <sys/mman.h>
#include <unistd.h>

#define SECRET "Zq7Xw9Kv3Jy5Qz8Wx2Vk"
#define KEY "hash_key: " SECRET "\n"

static const char every_key[] = KEY "node: {source: ['2001:db8::1', 192.0.2.1], flows: 5000}\n"
				    "services:\n"
				    "  web: &web\n"
				    "    listen: [tcp://203.0.113.10:443, 'any://[::/0]']\n"
				    "    Forward: GRE\n"
				    "    gue_port: 65535\n"
				    "    track: Off\n"
				    "    timeouts: {tcp: 12h, closing: 1ms, udp: 2.5s}\n"
				    "    table_size: 3\n"
				    "    slack: 0.5%\n"
				    "    backends:\n"
				    "      - 2001:DB8:0::2\n"
				    "      - &b {address: 198.51.100.2, name: b, weight: 0, state: Draining}\n"
				    "      - {<<: *b, address: 198.51.100.1, name: Z, WEIGHT: 65535}\n"
				    "  dns:\n"
				    "    <<: [{track: yes, scheduler: maglev-classic, slack: 0}, *web]\n"
				    "    listen: udp://203.0.113.10:53\n"
				    "    backends: [*b]\n";

static struct config *parse(const char *text)
{
	struct mistakes mistakes = {0};
	struct config *config = config_parse("test.yaml", text, strlen(text), &mistakes);

	if (mistakes.count)
		fail_msg("%u:%u: %s", mistakes.items->line, mistakes.items->column, mistakes.items->cause);
	return config;
}

TEST(defaults_are_filled_in)
{
	struct config *config = parse(KEY "services: {web: {listen: 'tcp://203.0.113.10', backends: 198.51.100.1}}");
	const struct service *web = config->services;

	assert_int_equal(config->node.flows, 1000000);
	assert_true(address_is_unspecified(&config->node.source[IPV4]));
	assert_true(address_is_unspecified(&config->node.source[IPV6]));
	assert_int_equal(web->forward, FORWARD_GUE);
	assert_int_equal(web->gue_port, 6080);
	assert_true(web->track);
	assert_memory_equal(&web->timeouts, (&(struct timeouts){900, 30, 120}), sizeof(web->timeouts));
	assert_ptr_equal(web->scheduler, schedulers[0]);
	assert_int_equal(web->table_size, 65521);
	assert_int_equal(web->slack, 0);
	assert_string_equal(web->backends->name, "198.51.100.1");
	assert_int_equal(web->backends->weight, 100);
	assert_int_equal(web->backends->state, BACKEND_UP);
	config_free(config);
}

TEST(every_key_reaches_its_field)
{
	struct config *config = parse(every_key);
	const struct service *web = config_find_service(config, "web");

	assert_string_equal(address_text(&config->node.source[IPV4]).text, "192.0.2.1");
	assert_string_equal(address_text(&config->node.source[IPV6]).text, "2001:db8::1");
	assert_int_equal(config->node.flows, 5000);
	assert_int_equal(web->listen_count, 2);
	assert_string_equal(listen_text(&web->listens[1]).text, "any://[::/0]");
	assert_int_equal(web->forward, FORWARD_GRE);
	assert_int_equal(web->gue_port, 65535);
	assert_false(web->track);
	assert_memory_equal(&web->timeouts, (&(struct timeouts){43200, 1, 3}), sizeof(web->timeouts));
	assert_int_equal(web->table_size, 3);
	assert_int_equal(web->slack, 50);
	assert_string_equal(address_text(&web->backends[2].address).text, "198.51.100.2");
	assert_int_equal(web->backends[2].weight, 0);
	assert_string_equal(backend_state_name(web->backends[2].state), "draining");
	config_free(config);
}

TEST(services_and_backends_are_in_the_order_of_their_names)
{
	struct config *config = parse(every_key);
	const struct service *web = &config->services[1];

	assert_string_equal(config->services[0].name, "dns");
	assert_string_equal(web->name, "web");
	assert_int_equal(web->first_backend, 1);
	assert_string_equal(web->backends[0].name, "2001:db8::2");
	assert_string_equal(web->backends[1].name, "Z");
	assert_string_equal(web->backends[2].name, "b");
	assert_null(config_find_service(config, "Web"));
	config_free(config);
}

TEST(own_keys_win_over_merged_ones_and_earlier_merges_over_later)
{
	struct config *config = parse(every_key);
	const struct service *dns = config_find_service(config, "dns");
	const struct backend *z = &config_find_service(config, "web")->backends[1];

	assert_int_equal(dns->listen_count, 1);
	assert_true(dns->track);
	assert_string_equal(dns->scheduler->name, "maglev-classic");
	assert_int_equal(dns->forward, FORWARD_GRE);
	assert_int_equal(z->weight, 65535);
	assert_int_equal(z->state, BACKEND_DRAINING);
	config_free(config);
}

TEST(an_alias_means_the_latest_anchor_of_its_name)
{
	struct config *config = parse(KEY "services:\n"
					  "  a: &x {listen: 'tcp://203.0.113.1', gue_port: &x 1}\n"
					  "  b: {listen: 'tcp://203.0.113.2', gue_port: *x, table_size: &x 7}\n"
					  "  c: {listen: 'tcp://203.0.113.3', gue_port: *x}\n");

	assert_int_equal(config->services[1].gue_port, 1);
	assert_int_equal(config->services[2].gue_port, 7);
	config_free(config);
}

static uint64_t seed_of(const char *key_line)
{
	char *text = format_text("%s\nservices: {}", key_line);
	struct config *config = parse(text);
	const uint64_t seed = config->seed;

	config_free(config);
	free(text);
	return seed;
}

TEST(the_seed_is_the_same_however_the_key_is_saved)
{
	static const char *const files[] = {SECRET, SECRET "\n", "\xef\xbb\xbf" SECRET "\r\n", "\n \t" SECRET " \n\n"};
	const uint64_t seed = seed_from_key(SECRET, strlen(SECRET));

	assert_int_equal(seed_of(KEY), seed);
	assert_int_equal(seed_of("hash_key: |\n  " SECRET), seed);
	for (size_t i = 0; i < COUNT(files); i++) {
		const int file = memfd_create("key", 0);
		char *line = format_text("hash_key_file: /proc/self/fd/%d", file);

		assert_int_equal(write(file, files[i], strlen(files[i])), strlen(files[i]));
		assert_int_equal(seed_of(line), seed);
		free(line);
		close(file);
	}
}

/* Deletes a few bytes, or puts in a piece of YAML or a stray byte, but never inside the secret. */
static void damage(char *text, size_t reach)
{
	static const char *const pieces[] = {":",   ": ",   "\n",	"\n  ", " ",	   "\t",     "- ",
					     "[",   "]",    "{",	"}",	",",	   "'",	     "\"\\0\"",
					     "*b ", "*web", "&b ",	"<<: ", "! ",	   "? ",     "#",
					     "=",   "\xff", "\xc2\x85", "é",	"\n---\n", "\"\\e\""};
	const char *piece = random_below(2) ? pieces[random_below(COUNT(pieces))] : "";
	const size_t start = random_below(strnlen(text, reach));
	const size_t end = start + strnlen(text + start, random_below(3));
	const char *secret = strstr(text, SECRET);

	if (text + end > secret && text + start < secret + strlen(SECRET))
		return;
	memmove(text + start + strlen(piece), text + end, strlen(text + end) + 1);
	for (size_t i = 0; piece[i]; i++)
		text[start + i] = piece[i];
}

static void check_mistakes(const struct mistakes *mistakes, const char *text)
{
	uint64_t previous = 0;

	for (size_t i = 0; i < mistakes->count; i++) {
		const struct mistake *mistake = &mistakes->items[i];
		const uint64_t place = (uint64_t)mistake->line << 32 | mistake->column;

		if (!mistake->line || !mistake->column || place < previous || !text_is_printable(mistake->cause) ||
		    strstr(mistake->cause, "Zq7X"))
			fail_msg("%u:%u: %s\n%s", mistake->line, mistake->column, mistake->cause, text);
		previous = place;
	}
}

TEST(damaged_text_gives_a_config_or_ordered_printable_mistakes_without_the_key)
{
	enum { TRIALS = 20000 };
	unsigned refused = 0;

	for (unsigned trial = 0; trial < TRIALS; trial++) {
		char text[sizeof(every_key) + 64];
		struct mistakes mistakes = {0};

		memcpy(text, every_key, sizeof(every_key));
		/* Half of the trials stay around the key. */
		for (unsigned count = 1 + random_below(4); count; count--)
			damage(text, trial % 2 ? sizeof(KEY) + 8 : sizeof(text));

		struct config *config = config_parse("test.yaml", text, strlen(text), &mistakes);

		assert_int_equal(config == NULL, mistakes.count > 0);
		check_mistakes(&mistakes, text);
		refused += !config;
		config_free(config);
		mistakes_free(&mistakes);
	}
	assert_in_range(refused, TRIALS / 2, TRIALS - 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(defaults_are_filled_in),
		cmocka_unit_test(every_key_reaches_its_field),
		cmocka_unit_test(services_and_backends_are_in_the_order_of_their_names),
		cmocka_unit_test(own_keys_win_over_merged_ones_and_earlier_merges_over_later),
		cmocka_unit_test(an_alias_means_the_latest_anchor_of_its_name),
		cmocka_unit_test(the_seed_is_the_same_however_the_key_is_saved),
		cmocka_unit_test(damaged_text_gives_a_config_or_ordered_printable_mistakes_without_the_key),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
