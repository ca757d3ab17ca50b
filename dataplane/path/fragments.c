#include "dataplane/path/fragments.h"

enum { SEEN_FIRST = 1, SEEN_LAST = 2, AWAITED = 4 };

uint64_t fragments_key(const struct fragments *fragments, uint64_t seed, const uint8_t *ip, enum family family,
		       uint32_t id)
{
	const uint64_t key = 1 | (family == IPV4 ? flow_hash_fields(seed, IPV4, ip_addresses(ip, IPV4), &id, 0)
						 : flow_hash_fields(seed, IPV6, ip_addresses(ip, IPV6), &id, 0));
	const struct datagram *set = fragments->datagrams[key >> 32 & (DATAGRAM_SETS - 1)];

	__builtin_prefetch(set);
	__builtin_prefetch(set + DATAGRAM_WAYS / 2);
	return key;
}

static bool is_complete(const struct datagram *datagram)
{
	return (datagram->flags & (SEEN_FIRST | SEEN_LAST)) == (SEEN_FIRST | SEEN_LAST) && datagram->missing <= 0;
}

static bool is_under_way(const struct datagram *datagram)
{
	return datagram->flags & SEEN_FIRST && !is_complete(datagram);
}

/* Past what can be left, it has expired, however long ago. */
static uint32_t ticks_left(const struct datagram *datagram, uint32_t now)
{
	return datagram->deadline - now <= DATAGRAM_TICKS && datagram->tag ? datagram->deadline - now : 0;
}

/* Its entry, or else a new one. */
static struct datagram *find_datagram(struct fragments *fragments, uint64_t key, uint32_t now)
{
	struct datagram *set = fragments->datagrams[key >> 32 & (DATAGRAM_SETS - 1)], *victim = NULL;
	const uint32_t tag = key;
	unsigned matches = 0;
	uint32_t least = UINT32_MAX;

	for (unsigned way = 0; way < DATAGRAM_WAYS; way++)
		matches |= (set[way].tag == tag) << way;
	if (matches) {
		victim = &set[__builtin_ctz(matches)];
		if (ticks_left(victim, now))
			return victim;
	} else {
		for (unsigned way = 0; way < DATAGRAM_WAYS; way++)
			least = RTE_MIN(least, ticks_left(&set[way], now) * DATAGRAM_WAYS + way);
		victim = &set[least % DATAGRAM_WAYS];
		fragments->evicted_datagrams += least >= DATAGRAM_WAYS && is_under_way(victim);
	}
	*victim =
		(struct datagram){.tag = tag, .deadline = now + WAITING_TICKS, .fate.verdict = VERDICT_ORPHAN_FRAGMENT};
	return victim;
}

/* A complete datagram is kept only for duplicates' sake, and is the first to give way. */
static void count_fragment(struct datagram *datagram, struct fragment fragment, uint32_t now)
{
	datagram->missing -= fragment.size;
	if (!fragment.more && !(datagram->flags & SEEN_LAST)) {
		datagram->missing += fragment.offset + fragment.size;
		datagram->flags |= SEEN_LAST;
	}
	datagram->deadline = now + (is_complete(datagram) ? WAITING_TICKS : DATAGRAM_TICKS);
}

static void make_ready(struct fragments *fragments, uint32_t place)
{
	fragments->awaited[place] = 0;
	fragments->ready[fragments->last_ready++ % WAITING_ROOM] = place;
}

void fragments_note_first(struct fragments *fragments, uint64_t key, struct fragment fragment, struct fate fate,
			  uint32_t now)
{
	struct datagram *datagram = find_datagram(fragments, key, now);
	const bool awaited = datagram->flags & AWAITED;

	*datagram = (struct datagram){.tag = datagram->tag, .fate = fate, .flags = SEEN_FIRST};
	count_fragment(datagram, fragment, now);
	for (uint32_t i = fragments->oldest; awaited && i != fragments->newest; i++) {
		struct waiter *waiter = &fragments->waiters[i % WAITING_ROOM];

		if (fragments->awaited[i % WAITING_ROOM] != key)
			continue;
		waiter->fate = fate;
		count_fragment(datagram, waiter->fragment, now);
		make_ready(fragments, i % WAITING_ROOM);
	}
}

struct fate fragments_follow(struct fragments *fragments, uint64_t key, struct fragment fragment, struct rte_mbuf *mbuf,
			     const struct packet *packet, uint32_t now)
{
	struct datagram *datagram = find_datagram(fragments, key, now);

	if (is_under_way(datagram)) {
		count_fragment(datagram, fragment, now);
		return datagram->fate;
	}
	if (fragments->newest - fragments->oldest == WAITING_ROOM || mbuf->nb_segs > MOST_WAITING_SEGMENTS)
		return datagram->fate;
	/* After a complete datagram it may be a duplicate, or of the next one with this ID. Waiting tells which. */
	const uint32_t place = fragments->newest++ % WAITING_ROOM;
	fragments->awaited[place] = key;
	fragments->waiters[place] = (struct waiter){mbuf, *packet, fragment, now + WAITING_TICKS, datagram->fate};
	datagram->flags |= AWAITED;
	datagram->deadline = now + WAITING_TICKS;
	return (struct fate){.verdict = VERDICT_WITHHELD};
}

const struct waiter *fragments_release(struct fragments *fragments, uint32_t now, struct rte_mbuf **mbuf)
{
	while (fragments_are_waiting(fragments) && !fragments->waiters[fragments->oldest % WAITING_ROOM].mbuf)
		fragments->oldest++;
	if (fragments->first_ready == fragments->last_ready) {
		const uint32_t place = fragments->oldest % WAITING_ROOM,
			       left = fragments->waiters[place].deadline - now;

		if (!fragments_are_waiting(fragments) ||
		    (left && left <= WAITING_TICKS && fragments->newest - fragments->oldest <= WAITING_ROOM / 2))
			return NULL;
		make_ready(fragments, place);
	}
	struct waiter *waiter = &fragments->waiters[fragments->ready[fragments->first_ready++ % WAITING_ROOM]];
	*mbuf = waiter->mbuf;
	waiter->mbuf = NULL;
	return waiter;
}
