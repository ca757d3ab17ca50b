#include "control/daemon/supervisor/beacon.h"

#include "control/config/config.h"
#include "control/netlink.h"

#include <err.h>
#include <linux/if_tun.h>
#include <sys/ioctl.h>

/* Counted in ticks, not by the clock, so that a machine that was paused as a whole is not taken for hung. */
enum { HUNG_TICKS = 700 / BEACON_TICK_MILLISECONDS };

static struct nlmsghdr *link_question(struct netlink_room *room, unsigned flags)
{
	const struct ifinfomsg link = {.ifi_flags = flags, .ifi_change = IFF_UP};
	struct nlmsghdr *question = netlink_question(room, RTM_SETLINK, 0, &link, sizeof(link));

	mnl_attr_put_strz(question, IFLA_IFNAME, ROUTE_DEVICE);
	return question;
}

/* A link-local address would be one more of the machine's own, coming and going. Without IPv6 this fails harmlessly. */
static void forgo_address(void)
{
	struct netlink_room room;
	struct nlmsghdr *question = link_question(&room, 0);
	struct nlattr *families = mnl_attr_nest_start(question, IFLA_AF_SPEC);
	struct nlattr *ipv6 = mnl_attr_nest_start(question, AF_INET6);

	mnl_attr_put_u8(question, IFLA_INET6_ADDR_GEN_MODE, IN6_ADDR_GEN_MODE_NONE);
	mnl_attr_nest_end(question, ipv6);
	mnl_attr_nest_end(question, families);
	netlink_ask(question, NULL, NULL);
}

/* Only a new one: a persistent device, and its routes, would outlive this process. */
static bool make_device(struct beacon *beacon, struct failure *failure)
{
	struct ifreq request = {.ifr_name = ROUTE_DEVICE, .ifr_flags = (short)(IFF_TUN | IFF_TUN_EXCL)};

	beacon->lit = false;
	beacon->device = open("/dev/net/tun", O_RDWR | O_CLOEXEC);
	if (beacon->device >= 0 && !ioctl(beacon->device, TUNSETIFF, &request)) {
		forgo_address();
		return true;
	}
	return failed(failure, "announce: route cannot make the device " ROUTE_DEVICE ": %m; %s",
		      errno == EBUSY ? "stop the Halbach that has it, or run: ip link delete " ROUTE_DEVICE
		      : errno == EPERM || errno == EACCES ? "run it with sudo"
							  : "run: modprobe tun");
}

bool beacon_watch(struct beacon *beacon, struct node_setup *setup, struct failure *failure)
{
	if (!parcel_create(&beacon->pulses, MAX_WORKERS * sizeof(struct pulse), failure))
		return false;
	setup->pulses = beacon->pulses.file;
	beacon->worker_count = setup->worker_count;
	beacon_note_death(beacon);
	return true;
}

bool beacon_open(struct beacon *beacon, struct failure *failure)
{
	return beacon->open = make_device(beacon, failure);
}

static void set_lit(struct beacon *beacon, bool lit)
{
	struct netlink_room room;

	if (lit != beacon->lit && !netlink_ask(link_question(&room, lit ? IFF_UP : 0), NULL, NULL))
		beacon->lit = lit;
}

static uint64_t laps_of(const struct beacon *beacon, unsigned worker)
{
	return __atomic_load_n(&((const struct pulse *)beacon->pulses.bytes)[worker].laps, __ATOMIC_RELAXED);
}

bool beacon_tick(struct beacon *beacon)
{
	struct failure failure;
	bool alive = true;

	/* Someone has deleted it. */
	if (beacon->open && ioctl(beacon->device, TUNGETIFF, &(struct ifreq){0}) < 0) {
		close(beacon->device);
		make_device(beacon, &failure);
	}
	for (unsigned i = 0; i < beacon->worker_count; i++) {
		const uint64_t laps = laps_of(beacon, i);

		beacon->silences[i] = laps != beacon->seen[i] ? 0 : beacon->silences[i] + 1;
		beacon->seen[i] = laps;
		alive &= beacon->silences[i] < HUNG_TICKS;
	}
	if (beacon->lit && !alive)
		warnx("a worker of the data plane hangs; the routes are withdrawn until it goes on");
	set_lit(beacon, alive && beacon->open);
	return alive;
}

void beacon_note_death(struct beacon *beacon)
{
	for (unsigned i = 0; i < beacon->worker_count; i++) {
		beacon->seen[i] = laps_of(beacon, i);
		beacon->silences[i] = HUNG_TICKS;
	}
	set_lit(beacon, false);
}

void beacon_close(struct beacon *beacon)
{
	if (beacon->open)
		close(beacon->device);
	beacon->open = beacon->lit = false;
}
