#include "tests/unit/network/rig.h"

#include "control/memory.h"

#include <fcntl.h>
#include <netinet/ether.h>
#include <sched.h>
#include <unistd.h>

enum { PATIENCE_SECONDS = 60 };

struct rig rig;

bool rig_is_possible(void)
{
	if (!unshare(CLONE_NEWNET))
		return true;
	puts("skipped: these tests need root, to make network namespaces");
	return false;
}

static void run_in(int namespace, const char *script)
{
	char *command = format_text("set -e; %s", script);

	assert_return_code(setns(namespace, CLONE_NEWNET), 0);
	const int status = system(command);

	assert_return_code(setns(rig.near, CLONE_NEWNET), 0);
	free(command);
	assert_int_equal(status, 0);
}

void near(const char *script)
{
	run_in(rig.near, script);
}

void far(const char *script)
{
	run_in(rig.far, script);
}

static int new_namespace(void)
{
	assert_return_code(unshare(CLONE_NEWNET), 0);
	return open("/proc/self/ns/net", O_RDONLY);
}

static void count_change(void *context)
{
	(void)context;
	rig.changes++;
}

static void build_network(void)
{
	/* A new namespace copies IPv4 settings from the machine's own. */
	static const char settings[] =
		"for on in all default; do sysctl -q net.ipv6.conf.$on.accept_dad=0 net.ipv4.conf.$on.rp_filter=0 "
		"net.ipv4.conf.$on.ignore_routes_with_linkdown=0 net.ipv4.conf.$on.arp_ignore=1; done";
	char *links =
		format_text("ip link set lo up; for link in 0:a 1:b 9:c; do ip link add eth${link%%:*} address "
			    "2:0:0:0:${link#*:}:2 up "
			    "type veth peer far${link%%:*} address 2:0:0:0:${link#*:}:1 netns /proc/self/fd/%d; done",
			    rig.far);

	near(settings);
	far(settings);
	near(links);
	free(links);
	far("ip -batch - <<.\n"
	    "link set far0 up\n link set far1 up\n link set far9 up\n"
	    "address add 192.0.2.1/25 dev far0\n address add 192.0.2.11/25 dev far0\n"
	    "address add 192.0.2.12/25 dev far0\n address add 2001:db8:a::1/64 dev far0 nodad\n"
	    "address add 2001:db8:a::11/64 dev far0 nodad\n address add 192.0.2.129/26 dev far1\n"
	    "address add 2001:db8:b::1/64 dev far1 nodad\n address add 192.0.2.193/26 dev far9\n.\n"
	    "while ip link | grep far | grep -qv 'state UP'; do :; done");
	near("ip -batch - <<.\n"
	     "address add 192.0.2.2/25 dev eth0\n address add 2001:db8:a::2/64 dev eth0 nodad\n"
	     "address add 192.0.2.130/26 dev eth1\n address add 2001:db8:b::2/64 dev eth1 nodad\n"
	     "address add 192.0.2.194/26 dev eth9\n.\n"
	     "while ip link | grep ': eth' | grep -qv 'state UP'; do :; done;"
	     "for family in ipv4 ipv6; do for link in eth0 eth1; do "
	     "sysctl -q net.$family.neigh.$link.retrans_time_ms=200; done; done");
}

int rig_open(void **state)
{
	struct failure failure;

	(void)state;
	rig = (struct rig){.config = {.services = &rig.service, .service_count = 1}};
	rig.config.node = (struct node){.ports = {{.interface = "eth0"}, {.interface = "eth1"}}, .port_count = 2};
	rig.far = new_namespace();
	rig.near = new_namespace();
	build_network();
	rig.loop = event_base_new();
	rig.next_hops = next_hops_create(rig.loop, count_change, NULL, &failure);
	return !rig.next_hops;
}

int rig_close(void **state)
{
	(void)state;
	next_hops_free(rig.next_hops);
	event_base_free(rig.loop);
	free(rig.service.backends);
	close(rig.near);
	close(rig.far);
	return 0;
}

struct address parsed(const char *text)
{
	struct address address;

	assert_true(address_parse(text, &address));
	return address;
}

void follow(const char *first, unsigned count)
{
	struct address address = parsed(first);

	rig.service.backends = reallocate(rig.service.backends, count, sizeof(struct backend));
	rig.service.backend_count = count;
	for (unsigned i = 0; i < count; i++) {
		rig.service.backends[i] = (struct backend){.address = address};
		for (uint8_t *digit = &address.bytes[address_size(address.family) - 1]; !++*digit; digit--)
			;
	}
	next_hops_follow(rig.next_hops, &rig.config);
}

const struct reach *reach_at(unsigned number)
{
	return next_hops_reach(rig.next_hops, &rig.service.backends[number].address);
}

const char *describe(unsigned number)
{
	static char text[256];
	const struct reach *reach = reach_at(number);

	if (reach->state == REACH_KNOWN)
		snprintf(text, sizeof(text), "port %u to %s from %s mtu %u", reach->way.port,
			 ether_ntoa(&reach->way.next_hop_mac), address_text(&reach->way.source).text, reach->way.mtu);
	else
		snprintf(text, sizeof(text), "%s%s", reach->state == REACH_PENDING ? "pending: " : "", reach->reason);
	return text;
}

void rig_turn(time_t since, const char *awaited)
{
	if (time(NULL) > since + PATIENCE_SECONDS)
		fail_msg("gave up waiting for %s; the first backend has: %s", awaited, describe(0));
	event_base_loop(rig.loop, EVLOOP_ONCE);
}

void catch_up(void)
{
	size_t before;
	size_t now;

	next_hops_own_addresses(rig.next_hops, &before);
	near("ip address del 203.0.113.99 dev lo 2>/dev/null || ip address add 203.0.113.99 dev lo scope host");
	AWAIT((next_hops_own_addresses(rig.next_hops, &now), now != before));
}
