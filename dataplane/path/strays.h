/* With several workers, a UDP flow's fragments may meet another worker than its whole packets. If they come first, that
 * worker has the flow's only entry, and marks it here, so that the other need not ask about every new flow.
 *
 * All workers share the marks, and write one only for such a flow, once a second. A false one costs a look-up. */
#pragma once

#include "dataplane/path/packet.h"

struct strays {
	_Alignas(64) bool any;
	_Alignas(64) uint16_t seconds[UINT16_MAX + 1]; /* by the flow's hash: when it was last marked */
};

static inline bool strays_exist(const struct strays *strays)
{
	return __atomic_load_n(&strays->any, __ATOMIC_RELAXED);
}

static inline void strays_mark(struct strays *strays, const struct packet *packet, uint32_t now)
{
	uint16_t *mark = &strays->seconds[(uint16_t)packet->hash];

	if (__atomic_load_n(mark, __ATOMIC_RELAXED) != stamp_deadline(now, 0))
		__atomic_store_n(mark, stamp_deadline(now, 0), __ATOMIC_RELAXED);
	if (!strays_exist(strays))
		__atomic_store_n(&strays->any, true, __ATOMIC_RELAXED);
}

static inline bool strays_may_have(const struct strays *strays, const struct packet *packet, uint32_t now)
{
	const uint16_t marked = __atomic_load_n(&strays->seconds[(uint16_t)packet->hash], __ATOMIC_RELAXED);

	/* The marker's clock may be a second ahead. */
	return (uint16_t)(stamp_deadline(now, 1) - marked) <= packet->match.timeout + 2;
}
