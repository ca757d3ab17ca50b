#include "bpf/backend/commands.h"
#include "bpf/backend/ledger.h"
#include "bpf/backend/plan.h"

#include <err.h>
#include <stdlib.h>

static bool bring_up(const struct settings *settings, struct failure *failure)
{
	struct object old, object = {0};
	struct machine machine = {.object = &object};
	struct plan plan;

	if (!object_find(&old, failure) || !routing_read(&machine.routing, failure))
		return false;
	const bool done = plan_make(&plan, settings, &machine.routing, failure) &&
			  object_load(&object, &old, &plan.orders, failure) &&
			  ledger_apply(&plan.needs, &machine, failure);

	if (done && plan.answers_may_leave_elsewhere && settings->mss != MSS_OFF)
		warnx("some routes leave by another device than %s; if answers to clients do, give that as a --device "
		      "too, or their MSS is not lowered",
		      settings->devices[0]);
	if (done)
		printf("The backend is %s; 'halbach-backend status' shows what it receives.\n",
		       old.exists ? "up, with these settings now" : "up");
	object_close(&object);
	free(plan.needs.items);
	routing_free(&machine.routing);
	return done;
}

static int run(const struct invocation *invocation)
{
	struct settings settings;
	struct failure failure;
	int status = settings_read(&settings, invocation);

	if (status == EXIT_SUCCESS && !bring_up(&settings, &failure))
		status = refuse("%s", failure.text);
	settings_free(&settings);
	return status;
}

const struct command up_command = {
	.name = "up",
	.summary = "accept the balancers' tunnels to these service addresses",
	.details =
		"It unwraps GUE, IPIP and GRE, puts the addresses on lo, and keeps ARP quiet about them. That lasts\n"
		"until 'down' or a reboot. A repeated 'up' replaces all the settings without losing a packet; a\n"
		"refused one changes nothing. The keys of a file are device, address, from, gue_port and mss.\n",
	.examples = "halbach-backend up --device eth0 --address 203.0.113.10 --from 192.0.2.0/24\n"
		    "halbach-backend up --device eth0 --address 2001:db8:f::10 --from 2001:db8::/64 --mss 1300\n"
		    "halbach-backend up -c /etc/halbach/backend.yaml\n",
	.options = {&config_option, &device_option, &address_option, &from_option, &gue_port_option, &mss_option},
	.run = run,
};
