/* Next hops' MACs against a real kernel's neighbour table. */
#include "tests/unit/network/rig.h"

#define AT(mac) "port 0 to 2:0:0:0:a:" mac " from 192.0.2.2 mtu 1500"
#define AT_IPV6(mac) "port 0 to 2:0:0:0:a:" mac " from 2001:db8:a::2 mtu 1500"
#define AWAIT_WITHOUT_A_GAP(text) AWAIT((assert_int_equal(reach_at(0)->state, REACH_KNOWN), !strcmp(describe(0), text)))

static void shorten_timeouts(void)
{
	near("cd /proc/sys/net; for family in ipv4 ipv6; do echo 200 > $family/neigh/eth0/base_reachable_time_ms;"
	     "echo 0 > $family/neigh/eth0/delay_first_probe_time; done");
}

TEST(what_the_kernel_knows_is_known_at_once)
{
	near("ip neighbour add 192.0.2.13 dev eth0 lladdr 2:0:0:0:a:13 nud stale");
	follow("192.0.2.13", 2);
	assert_string_equal(describe(0), AT("13"));
	assert_string_equal(describe(1), "pending: waiting for 192.0.2.14 to answer ARP on eth0");
}

TEST(a_silent_neighbour_is_asked_until_it_answers)
{
	follow("2001:db8:a::13", 1);
	AWAIT_REACH("2001:db8:a::13 does not answer neighbour solicitations on eth0");
	far("ip address add 2001:db8:a::13/64 dev far0 nodad");
	AWAIT_REACH(AT_IPV6("1"));
}

TEST(a_new_mac_is_taken_from_a_gratuitous_arp)
{
	near("sysctl -q net.ipv4.neigh.eth0.base_reachable_time_ms=1000000");
	follow("192.0.2.11", 1);
	AWAIT_REACH(AT("1"));
	far("sysctl -q net.ipv4.conf.far0.arp_notify=1; ip link set far0 address 2:0:0:0:a:77");
	AWAIT_WITHOUT_A_GAP(AT("77"));
}

TEST(a_new_mac_is_found_without_one)
{
	shorten_timeouts();
	follow("192.0.2.11", 1);
	AWAIT_REACH(AT("1"));
	far("ip link set far0 address 2:0:0:0:a:77");
	AWAIT_WITHOUT_A_GAP(AT("77"));
	follow("2001:db8:a::11", 1);
	AWAIT_REACH(AT_IPV6("77"));
	far("ip link set far0 address 2:0:0:0:a:78");
	AWAIT_WITHOUT_A_GAP(AT_IPV6("78"));
}

TEST(a_neighbour_that_goes_is_missed)
{
	shorten_timeouts();
	follow("192.0.2.11", 1);
	AWAIT_REACH(AT("1"));
	far("ip address del 192.0.2.11/25 dev far0");
	AWAIT_REACH("192.0.2.11 does not answer ARP on eth0");
}

TEST(a_flush_changes_nothing_and_the_entry_comes_back)
{
	follow("192.0.2.11", 1);
	AWAIT_REACH(AT("1"));
	catch_up();
	rig.changes = 0;
	near("ip neighbour flush dev eth0");
	catch_up();
	assert_int_equal(rig.changes, 1); /* catch_up()'s own */
	assert_string_equal(describe(0), AT("1"));
	near("ip neighbour show 192.0.2.11 | grep -q .");
}

TEST(entries_that_others_keep_are_used_and_left_alone)
{
	near("ip neighbour add 192.0.2.11 dev eth0 lladdr 2:0:0:0:a:11 nud permanent;"
	     "ip neighbour add 192.0.2.12 dev eth0 lladdr 2:0:0:0:a:12 nud stale extern_learn");
	follow("192.0.2.11", 3);
	assert_string_equal(describe(0), AT("11"));
	assert_string_equal(describe(1), AT("12"));
	/* The news that calls for prompting is old by the time it is heard. */
	near("ip neighbour replace 192.0.2.13 dev eth0 lladdr 2:0:0:0:a:1 nud stale;"
	     "ip neighbour replace 192.0.2.13 dev eth0 lladdr 2:0:0:0:a:13 nud permanent");
	AWAIT(!strcmp(describe(2), AT("13")));
	near("ip neighbour | grep -c PERMANENT | grep -qx 2; ip neighbour | grep -q 'extern_learn *STALE'");
}

TEST(where_arp_is_off_nobody_answers)
{
	near("ip link set eth0 arp off");
	follow("192.0.2.11", 1);
	AWAIT_REACH("192.0.2.11 does not answer ARP on eth0");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		IN_NAMESPACES(what_the_kernel_knows_is_known_at_once),
		IN_NAMESPACES(a_silent_neighbour_is_asked_until_it_answers),
		IN_NAMESPACES(a_new_mac_is_taken_from_a_gratuitous_arp),
		IN_NAMESPACES(a_new_mac_is_found_without_one),
		IN_NAMESPACES(a_neighbour_that_goes_is_missed),
		IN_NAMESPACES(a_flush_changes_nothing_and_the_entry_comes_back),
		IN_NAMESPACES(entries_that_others_keep_are_used_and_left_alone),
		IN_NAMESPACES(where_arp_is_off_nobody_answers),
	};

	return rig_is_possible() ? cmocka_run_group_tests(tests, NULL, NULL) : SKIPPED;
}
