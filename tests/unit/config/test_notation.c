#include "control/config/notation.h"
#include "control/config/spelling.h"
#include "tests/unit/testing.h"

static struct failure failure;

struct amount {
	const char *text;
	uint64_t value;
};

struct refusal {
	const char *text;
	const char *cause;
};

static void assert_refused(bool parsed, const struct refusal *refusal)
{
	if (parsed || !strstr(failure.text, refusal->cause))
		fail_msg("%s: expected \"%s\", got \"%s\"", refusal->text, refusal->cause,
			 parsed ? "no failure" : failure.text);
}

TEST(numbers_are_decimal_and_within_their_range)
{
	static const struct amount good[] = {{"5", 5}, {"0100", 100}, {"1_000", 1000}};
	static const char *const bad[] = {"", "4", "1001", "-5", "+5", "5.0", "1e3", "0x10", "5 ", "1,000", "5_", "_5"};
	uint64_t number = 0;

	for (size_t i = 0; i < COUNT(good); i++) {
		assert_true(parse_number(good[i].text, 5, 1000, &number, &failure));
		assert_int_equal(number, good[i].value);
	}
	for (size_t i = 0; i < COUNT(bad); i++)
		assert_refused(parse_number(bad[i], 5, 1000, &number, &failure),
			       &(struct refusal){bad[i], "from 5 to 1000"});
}

TEST(numbers_do_not_wrap)
{
	uint64_t number = 0;

	assert_true(parse_number("18446744073709551615", 0, UINT64_MAX, &number, &failure));
	assert_int_equal(number, UINT64_MAX);
	assert_false(parse_number("18446744073709551616", 0, UINT64_MAX, &number, &failure));
	assert_false(parse_number("340282366920938463463374607431768211457", 0, UINT64_MAX, &number, &failure));
}

TEST(durations_are_exact)
{
	static const struct amount good[] = {
		{"500ms", 500000000},
		{"2.5s", 2500000000},
		{"15M", 900000000000},
		{"1h30m", 5400000000000},
		{"1m 1 s", 61000000000},
		{"0.000000001s", 1},
		{"0.1ns", 1},
		{".5us", 500},
		{"1d", 86400000000000},
		{"0s", 0},
		{"0", 0},
	};
	static const struct refusal bad[] = {
		{"30", "needs a unit"},		{"1h30", "needs a unit"},
		{"", "not a duration"},		{"s", "not a duration"},
		{"-1s", "not a duration"},	{"1.2.3s", "not a duration"},
		{"1,5s", "not a duration"},	{"5min", "not a duration"},
		{"9999999999999h", "too long"}, {"18446744073709551617s", "not a duration"},
	};
	uint64_t nanoseconds = 0;

	for (size_t i = 0; i < COUNT(good); i++) {
		assert_true(parse_duration(good[i].text, &nanoseconds, &failure));
		assert_int_equal(nanoseconds, good[i].value);
	}
	for (size_t i = 0; i < COUNT(bad); i++)
		assert_refused(parse_duration(bad[i].text, &nanoseconds, &failure), &bad[i]);
}

TEST(percentages_are_in_hundredths)
{
	static const struct amount good[] = {{"1%", 100}, {"0.5 %", 50}, {"0.290%", 29}, {"125%", 12500}, {"0", 0}};
	static const struct refusal bad[] = {
		{"1", "not a percentage"},   {"0.01", "not a percentage"}, {"%", "not a percentage"},
		{"-1%", "not a percentage"}, {"0.005%", "steps of 0.01%"}, {"184467440737095517%", "not a percentage"},
	};
	uint64_t hundredths = 0;

	for (size_t i = 0; i < COUNT(good); i++) {
		assert_true(parse_percent(good[i].text, &hundredths, &failure));
		assert_int_equal(hundredths, good[i].value);
	}
	for (size_t i = 0; i < COUNT(bad); i++)
		assert_refused(parse_percent(bad[i].text, &hundredths, &failure), &bad[i]);
}

TEST(an_endpoint_is_one_address_and_one_port)
{
	static const struct refusal bad[] = {
		{"198.51.100.7", "an address and a port"}, {"198.51.100.0/24:80", "an address and a port"},
		{"198.51.100.7:65536", "not a port"},	   {"2001:db8::7:80", "needs brackets"},
		{"example.com:80", "host names"},
	};
	struct address address = {0};
	uint16_t port = 0;

	assert_true(parse_endpoint("[2001:DB8:0::7]:40000", &address, &port, &failure));
	assert_string_equal(address_text(&address).text, "2001:db8::7");
	assert_int_equal(port, 40000);
	for (size_t i = 0; i < COUNT(bad); i++)
		assert_refused(parse_endpoint(bad[i].text, &address, &port, &failure), &bad[i]);
}

TEST(listens_have_a_prefix_a_protocol_and_ports)
{
	static const struct {
		const char *text;
		const char *address;
		unsigned length, protocol, first, last;
		const char *canonical;
	} cases[] = {
		{"tcp://203.0.113.10:443", "203.0.113.10", 32, 6, 443, 443},
		{"udp://203.0.113.10:10000-20000", "203.0.113.10", 32, 17, 10000, 20000},
		{"any://203.0.113.64/26", "203.0.113.64", 26, 0, 0, 65535},
		{"tcp://[2001:db8::/64]:80", "2001:db8::", 64, 6, 80, 80},
		{"any://0.0.0.0/0", "0.0.0.0", 0, 0, 0, 65535},
		{"any://[::/0]", "::", 0, 0, 0, 65535},
		{"SCTP://[2001:DB8:0::1/128]:9-9", "2001:db8::1", 128, 132, 9, 9, "sctp://[2001:db8::1]:9"},
		{"tcp://203.0.113.10/32:0-65535", "203.0.113.10", 32, 6, 0, 65535, "tcp://203.0.113.10"},
	};

	for (size_t i = 0; i < COUNT(cases); i++) {
		struct listen listen = {0};

		assert_true(parse_listen(cases[i].text, &listen, &failure));
		assert_string_equal(address_text(&listen.address).text, cases[i].address);
		assert_int_equal(listen.prefix_length, cases[i].length);
		assert_int_equal(listen.protocol, cases[i].protocol);
		assert_int_equal(listen.first_port, cases[i].first);
		assert_int_equal(listen.last_port, cases[i].last);
		assert_string_equal(listen_text(&listen).text, cases[i].canonical ? cases[i].canonical : cases[i].text);
	}
}

TEST(a_wrong_listen_gets_its_cause)
{
	static const struct refusal bad[] = {
		{"203.0.113.10:80", "needs a protocol"},
		{"HTTPS://203.0.113.10", "tcp:// and the port (443)"},
		{"tpc://203.0.113.10", "did you mean 'tcp'"},
		{"tcp://www.example.com:80", "host names"},
		{"tcp://203.0.113.010:80", "leading zeros"},
		{"tcp://", "not an IP address"},
		{"tcp://2001:db8::1", "needs brackets"},
		{"tcp://[2001:db8::1:80", "in brackets"},
		{"tcp://[2001:db8::]/64", "[2001:db8::/64]"},
		{"tcp://[203.0.113.10]:80", "not IPv6"},
		{"tcp://203.0.113.70/26", "203.0.113.70 for one address, or 203.0.113.64/26 for all"},
		{"tcp://[2001:db8::1/64]", "or 2001:db8::/64 for all"},
		{"tcp://203.0.113.0/33", "from 0 to 32"},
		{"tcp://[2001:db8::/129]", "from 0 to 128"},
		{"udp://224.0.0.251:5353", "multicast"},
		{"udp://224.0.0.0/4", "multicast"},
		{"udp://255.255.255.255", "broadcast"},
		{"udp://[ff02::1]", "multicast"},
		{"tcp://0.0.0.0:80", "write 0.0.0.0/0"},
		{"tcp://[::]:80", "write [::/0]"},
		{"tcp://203.0.113.10:0", "leave the port out"},
		{"tcp://203.0.113.10:", "not a port"},
		{"tcp://203.0.113.10:80-", "not a port"},
		{"tcp://203.0.113.10:80:81", "not a port"},
		{"tcp://203.0.113.10:65536", "not a port"},
		{"tcp://203.0.113.10:90-80", "write 80-90"},
		{"tcp://203.0.113.10:80,443", "a listen of its own"},
	};
	struct listen listen;

	for (size_t i = 0; i < COUNT(bad); i++)
		assert_refused(parse_listen(bad[i].text, &listen, &failure), &bad[i]);
}

static struct listen random_listen(void)
{
	struct listen listen = {.address.family = random_below(FAMILY_COUNT)};
	const unsigned size = address_size(listen.address.family);

	for (unsigned i = 1; i < size; i++)
		listen.address.bytes[i] = random_below(2) ? random_below(256) : 0;
	listen.address.bytes[0] = 1 + random_below(223); /* unicast in both families */
	listen.prefix_length = random_below(8 * size + 1);
	listen.address = address_prefix(listen.address, listen.prefix_length);
	listen.protocol = (const uint8_t[]){0, 6, 17, 132}[random_below(4)];
	listen.last_port = random_below(2) ? 1 + random_below(65535) : 65535;
	listen.first_port = (const uint16_t[]){0, listen.last_port, random_below(listen.last_port)}[random_below(3)];
	return listen;
}

TEST(any_listen_is_read_back_from_its_text)
{
	for (unsigned i = 0; i < 20000; i++) {
		const struct listen written = random_listen();
		struct listen read = {0};

		assert_true(parse_listen(listen_text(&written).text, &read, &failure));
		assert_int_equal(address_compare(&read.address, &written.address), 0);
		assert_int_equal(read.prefix_length, written.prefix_length);
		assert_int_equal(read.protocol, written.protocol);
		assert_int_equal(read.first_port, written.first_port);
		assert_int_equal(read.last_port, written.last_port);
	}
}

/* Unnamed backends get their slots by this text. The low bits of the round choose which groups are zero. */
TEST(addresses_are_spelt_as_the_c_library_does)
{
	for (unsigned round = 0; round < 20000; round++) {
		struct address address = {.family = round >> 8 & 3 ? IPV6 : IPV4};
		char text[INET6_ADDRSTRLEN];

		for (unsigned i = 0; i < address_size(address.family); i++)
			address.bytes[i] = round >> i / 2 & 1 ? 0 : random_below(256) >> random_below(9);

		const char *end = spell_address(text, &address);

		assert_string_equal(text, address_text(&address).text);
		assert_ptr_equal(end, strchr(text, '\0'));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(numbers_are_decimal_and_within_their_range),
		cmocka_unit_test(numbers_do_not_wrap),
		cmocka_unit_test(durations_are_exact),
		cmocka_unit_test(percentages_are_in_hundredths),
		cmocka_unit_test(an_endpoint_is_one_address_and_one_port),
		cmocka_unit_test(listens_have_a_prefix_a_protocol_and_ports),
		cmocka_unit_test(a_wrong_listen_gets_its_cause),
		cmocka_unit_test(any_listen_is_read_back_from_its_text),
		cmocka_unit_test(addresses_are_spelt_as_the_c_library_does),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
