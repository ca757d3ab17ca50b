#include "bpf/backend/needs.h"

#include "bpf/backend/knobs.h"
#include "bpf/backend/sorted.h"

#include <errno.h>
#include <stdlib.h>

enum { STRICT = 1, LOOSE = 2 };

enum mechanism { BY_QDISC, BY_FILTER, BY_LINK, BY_SYSCTL, BY_OFFLOAD, BY_ADDRESS };

static const struct kind {
	enum mechanism mechanism;
	int value;
	const char *name;
	enum filter filter;
} kinds[NEED_KIND_COUNT] = {
	[NEED_QDISC] = {BY_QDISC, true, "the clsact qdisc"},
	[NEED_ANCHOR] = {BY_FILTER, true, "the filter that holds the state", FILTER_ANCHOR},
	[NEED_LOOPBACK_UP] = {BY_LINK, true},
	[NEED_NO_ARP_ANSWERS] = {BY_SYSCTL, 1, "arp_ignore"},
	[NEED_NO_ARP_SOURCE] = {BY_SYSCTL, 2, "arp_announce"},
	[NEED_LOOSE_REVERSE_PATH] = {BY_SYSCTL, LOOSE, "rp_filter"},
	[NEED_NO_GRO_LIST] = {BY_OFFLOAD, false, "rx-gro-list"},
	[NEED_NO_GRO_FORWARDING] = {BY_OFFLOAD, false, "rx-udp-gro-forwarding"},
	[NEED_ADDRESS] = {BY_ADDRESS, true},
	[NEED_MSS] = {BY_FILTER, true, "the MSS filter", FILTER_MSS},
	[NEED_UNWRAP] = {BY_FILTER, true, "the unwrapping filter", FILTER_UNWRAP},
};

static int compare(const void *first, const void *second)
{
	const struct need *a = first, *b = second;

	if (a->kind != b->kind)
		return (int)a->kind - (int)b->kind;
	return (int)a->device - (int)b->device ?: prefix_compare(&a->prefix, &b->prefix);
}

void needs_add(struct needs *needs, struct need need)
{
	needs->items = sorted_add(needs->items, &needs->count, &need, sizeof(need), compare);
}

bool needs_have(const struct needs *needs, const struct need *need)
{
	return needs->count && bsearch(need, needs->items, needs->count, sizeof(*need), compare);
}

struct need_text need_text(const struct need *need)
{
	const struct kind *kind = &kinds[need->kind];
	const struct device_name device = device_name(need->device);
	struct need_text text;

	if (kind->mechanism == BY_SYSCTL)
		snprintf(text.text, sizeof(text.text), "net.ipv4.conf.%s.%s=%d", device.text, kind->name, kind->value);
	else if (kind->mechanism == BY_OFFLOAD)
		snprintf(text.text, sizeof(text.text), "%s off on %s", kind->name, device.text);
	else if (kind->mechanism == BY_ADDRESS)
		snprintf(text.text, sizeof(text.text), "%s on lo", prefix_text(&need->prefix).text);
	else if (kind->mechanism == BY_LINK)
		snprintf(text.text, sizeof(text.text), "%s up", device.text);
	else
		snprintf(text.text, sizeof(text.text), "%s on %s", kind->name, device.text);
	return text;
}

/* Returns the value or a negative errno. */
static int get(const struct need *need, const struct machine *machine)
{
	const struct kind *kind = &kinds[need->kind];

	switch (kind->mechanism) {
	case BY_QDISC:
		return qdisc_of(need->device) != QDISC_NONE;
	case BY_FILTER:
		return filter_program(kind->filter, need->device) != 0;
	case BY_LINK:
		return link_is_up(need->device);
	case BY_SYSCTL:
		return sysctl_get(need->device, kind->name);
	case BY_OFFLOAD:
		return offload_get(need->device, kind->name);
	default:
		return routing_is_local(&machine->routing, &need->prefix);
	}
}

static int set(const struct need *need, const struct machine *machine, int value)
{
	const struct kind *kind = &kinds[need->kind];

	switch (kind->mechanism) {
	case BY_QDISC:
		return value ? qdisc_add(need->device) : qdisc_remove(need->device);
	case BY_FILTER:
		return value ? filter_attach(kind->filter, need->device, machine->object->filters[kind->filter])
			     : filter_detach(kind->filter, need->device);
	case BY_LINK:
		return link_set_up(need->device, value);
	case BY_SYSCTL:
		return sysctl_set(need->device, kind->name, value);
	case BY_OFFLOAD:
		return offload_set(need->device, kind->name, value);
	default:
		return routing_set_local(&need->prefix, value);
	}
}

bool need_is_filter(const struct need *need)
{
	return kinds[need->kind].mechanism == BY_FILTER;
}

bool need_is_met(const struct need *need, const struct machine *machine)
{
	const int value = get(need, machine);

	/* The higher values are stricter, and do as well. */
	if (need->kind == NEED_NO_ARP_ANSWERS)
		return value > 0;
	/* The kernel goes by the higher of the device's value and that of "all". */
	if (need->kind == NEED_LOOSE_REVERSE_PATH) {
		const int of_all = sysctl_get(0, kinds[need->kind].name);

		return (value > of_all ? value : of_all) != STRICT;
	}
	return value == kinds[need->kind].value;
}

static const char *cure(const struct need *need, int error)
{
	const enum mechanism mechanism = kinds[need->kind].mechanism;

	if (error == -EPERM)
		return "; this needs root (CAP_NET_ADMIN), so run it with sudo";
	if (mechanism == BY_SYSCTL)
		return "; if /proc/sys is read-only here, set it from outside first";
	if (mechanism == BY_ADDRESS && error == -EACCES)
		return "; IPv6 is off, so run: sysctl net.ipv6.conf.lo.disable_ipv6=0";
	if (mechanism == BY_FILTER && error == -EINVAL)
		return "; see whether another kind of filter has priority 72: tc filter show dev DEVICE ingress (or "
		       "egress)";
	if (mechanism == BY_FILTER || mechanism == BY_QDISC)
		return "; the kernel needs the modules sch_ingress and cls_bpf";
	return "";
}

static bool check(int error, const char *verb, const struct need *need, struct failure *failure)
{
	return !error ||
	       failed(failure, "cannot %s %s: %s%s", verb, need_text(need).text, strerror(-error), cure(need, error));
}

bool need_meet(const struct need *need, const struct machine *machine, int *found, struct failure *failure)
{
	*found = get(need, machine);
	return check(*found < 0 ? *found : set(need, machine, kinds[need->kind].value), "set up", need, failure);
}

bool need_undo(const struct need *need, const struct machine *machine, int found, struct failure *failure)
{
	return get(need, machine) != kinds[need->kind].value || check(set(need, machine, found), "undo", need, failure);
}

bool need_renew(const struct need *need, const struct machine *machine, struct failure *failure)
{
	return check(set(need, machine, true), "replace", need, failure);
}
