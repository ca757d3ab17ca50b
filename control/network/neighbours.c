#include "control/network/neighbours.h"

#include "control/memory.h"
#include "control/network/kernel_news.h"

#include <errno.h>
#include <search.h>
#include <stdlib.h>

/* The kernel gives up after three, unless it is told otherwise. */
enum { PATIENCE_SECONDS = 5 };

/* What the kernel has on a neighbour. Zeros if nothing. */
struct kernel_entry {
	uint16_t state;
	bool has_mac;
	bool kept_by_others;
	struct ether_addr mac;
};

static int compare(const void *first, const void *second)
{
	const struct neighbour *a = first;
	const struct neighbour *b = second;

	return a->link != b->link ? a->link - b->link : address_compare(&a->address, &b->address);
}

static int parse(const struct nlmsghdr *message, void *context)
{
	const struct ndmsg *header = mnl_nlmsg_get_payload(message);
	const struct nlattr *mac = netlink_attribute(message, sizeof(*header), NDA_LLADDR);
	struct kernel_entry *entry = context;

	entry->state = header->ndm_state;
	/* The further flags are for entries that the kernel refreshes itself, or that a routing daemon vouches for. */
	entry->kept_by_others = header->ndm_flags & NTF_EXT_LEARNED ||
				attribute_number(netlink_attribute(message, sizeof(*header), NDA_FLAGS_EXT));
	entry->has_mac = mac && mnl_attr_get_payload_len(mac) == sizeof(entry->mac);
	if (entry->has_mac)
		memcpy(&entry->mac, mnl_attr_get_payload(mac), sizeof(entry->mac));
	return MNL_CB_OK;
}

/* NTF_USE would strip an entry of being permanent, and of the flags of whoever keeps it. */
static bool needs_prompting(const struct kernel_entry *entry)
{
	return !entry->kept_by_others && (entry->state == NUD_NONE || entry->state & (NUD_STALE | NUD_FAILED));
}

static void set_standing(struct neighbours *neighbours, struct neighbour *neighbour, enum standing standing)
{
	if (neighbour->standing == standing)
		return;
	neighbour->standing = standing;
	neighbour->seconds = 0;
	neighbours->changed = true;
}

static void absorb(struct neighbours *neighbours, struct neighbour *neighbour, const struct kernel_entry *entry)
{
	if (entry->has_mac) {
		neighbours->changed |= memcmp(&neighbour->mac, &entry->mac, sizeof(entry->mac)) != 0;
		neighbour->mac = entry->mac;
		set_standing(neighbours, neighbour, NEIGHBOUR_KNOWN);
	} else if (entry->state & NUD_FAILED && neighbour->was_sought) {
		set_standing(neighbours, neighbour,
			     neighbour->standing == NEIGHBOUR_KNOWN ? NEIGHBOUR_DOUBTFUL : NEIGHBOUR_FAILED);
	}
}

static int ask(const struct neighbour *neighbour, uint16_t type, struct kernel_entry *entry)
{
	const bool prompts = type == RTM_NEWNEIGH;
	const struct ndmsg header = {.ndm_family = kernel_family(neighbour->address.family),
				     .ndm_ifindex = neighbour->link,
				     .ndm_flags = prompts ? NTF_USE : 0};
	struct netlink_room room;
	struct nlmsghdr *question = netlink_question(&room, type, prompts ? NLM_F_CREATE : 0, &header, sizeof(header));

	attribute_put_address(question, NDA_DST, &neighbour->address);
	return -netlink_ask(question, parse, entry);
}

/* It reads the entry just before it prompts, as news can be old and the entry permanent by now. */
static void refresh(struct neighbours *neighbours, struct neighbour *neighbour, bool failure_is_counted)
{
	struct kernel_entry entry = {0};
	int error = ask(neighbour, RTM_GETNEIGH, &entry);

	if (!error || error == ENOENT) {
		if (entry.has_mac || !failure_is_counted)
			absorb(neighbours, neighbour, &entry);
		error = needs_prompting(&entry) ? ask(neighbour, RTM_NEWNEIGH, &entry) : 0;
		neighbour->was_sought = true;
	}
	neighbours->changed |= neighbour->error != error;
	neighbour->error = error;
	if (error && neighbour->standing == NEIGHBOUR_PENDING)
		set_standing(neighbours, neighbour, NEIGHBOUR_FAILED);
}

struct neighbour *neighbours_hold(struct neighbours *neighbours, int link, const struct address *address)
{
	const struct neighbour key = {.link = link, .address = *address, .standing = NEIGHBOUR_PENDING};
	struct neighbour *const *found = tfind(&key, &neighbours->root, compare);
	struct neighbour *neighbour = found ? *found : allocate(1, sizeof(key));

	if (!found) {
		const bool changed = neighbours->changed;

		*neighbour = key;
		if (!tsearch(neighbour, &neighbours->root, compare))
			abort(); /* out of memory */
		refresh(neighbours, neighbour, false);
		neighbours->changed = changed; /* nobody has seen it yet */
	}
	neighbour->holders++;
	return neighbour;
}

void neighbours_release(struct neighbours *neighbours, struct neighbour *neighbour)
{
	if (!neighbour || --neighbour->holders)
		return;
	tdelete(neighbour, &neighbours->root, compare);
	free(neighbour);
}

void neighbours_note(struct neighbours *neighbours, const struct nlmsghdr *message)
{
	const struct ndmsg *header = mnl_nlmsg_get_payload(message);
	const struct nlattr *address = netlink_attribute(message, sizeof(*header), NDA_DST);

	if (!kernel_family_is_ip(header->ndm_family) || header->ndm_flags & NTF_PROXY || !address)
		return;
	const struct neighbour key = {.link = header->ndm_ifindex, .address = attribute_address(address)};
	struct neighbour *const *found = tfind(&key, &neighbours->root, compare);
	struct kernel_entry entry = {0};

	if (!found)
		return;
	if (message->nlmsg_type == RTM_NEWNEIGH)
		parse(message, &entry);
	/* An entry that a process flushes is first reported as failed, in that process's name. */
	if (entry.has_mac || !message->nlmsg_pid)
		absorb(neighbours, *found, &entry);
	if (needs_prompting(&entry))
		refresh(neighbours, *found, true);
}

static void read_one(const void *node, VISIT visit, void *neighbours)
{
	if (visit == postorder || visit == leaf)
		refresh(neighbours, *(struct neighbour *const *)node, false);
}

void neighbours_read(struct neighbours *neighbours)
{
	twalk_r(neighbours->root, read_one, neighbours);
}

static void tick_one(const void *node, VISIT visit, void *neighbours)
{
	struct neighbour *neighbour = *(struct neighbour *const *)node;

	if ((visit != postorder && visit != leaf) || (neighbour->standing == NEIGHBOUR_KNOWN && !neighbour->error))
		return;
	refresh(neighbours, neighbour, false);
	if (neighbour->standing != NEIGHBOUR_KNOWN && ++neighbour->seconds >= PATIENCE_SECONDS)
		set_standing(neighbours, neighbour, NEIGHBOUR_FAILED);
}

void neighbours_tick(struct neighbours *neighbours)
{
	twalk_r(neighbours->root, tick_one, neighbours);
}
