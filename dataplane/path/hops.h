/* Second chance. A TCP packet whose connection was not seen to open here has a backend that is only a guess, so the
 * other owners of its slot, present and past, ride along as hops. The stages that choose backends list the guesses;
 * the lists go in after wrapping, so that no other packet pays for them. */
#pragma once

#include "dataplane/contract/report.h"
#include "dataplane/path/follow.h"

/* For a packet whose flow has no entry that a SYN made. */
HOT_INLINE bool needs_hops(const struct packet *packet, const struct snapshot *snapshot)
{
	return snapshot->chances.services[packet->match.service].has_hops && packet->protocol == IPPROTO_TCP &&
	       !(packet->tcp_flags & TH_SYN);
}

HOT_INLINE struct guess *note_guess(struct burst *burst, struct packet *packet)
{
	struct guess *guess = &burst->guesses[burst->guess_count++];

	guess->packet = packet;
	return guess;
}

/* As follow_entry(), for an entry that no SYN made. It stays marked as a guess for as long as it needs hops. */
HOT_INLINE enum choice follow_guess(struct entry entry, struct burst *burst, struct packet *packet,
				    const struct snapshot *snapshot, uint32_t now)
{
	const enum choice choice = follow_entry(entry, packet, snapshot, now);

	if (choice != CHOICE_TRACKED || !needs_hops(packet, snapshot))
		return choice;
	if (entry_state(entry) >= FLOW_ESTABLISHED)
		entry_set(entry, packet->hash, entry_state(entry) | FLOW_GUESSED, entry.bucket->stamps[entry.lane]);
	note_guess(burst, packet);
	return choice;
}

/* The stage. */
void list_hops(struct worker *worker, const struct snapshot *snapshot);

/* Reads a packet's hops back, once its burst is done. */
void trace_hops(struct trace *trace, const struct packet *packet, const struct rte_mbuf *mbuf,
		const struct snapshot *snapshot);
