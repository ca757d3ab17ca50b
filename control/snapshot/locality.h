/* Which zone a flow prefers, and how much of that zone's traffic spills over to the others. */
#pragma once

#include "control/snapshot/transaction.h"

struct preference {
	const char *zone; /* NULL for none */
	uint32_t healthy; /* the zone's effective weight, as a part of its configured weight; out of HUNDRED_PERCENT */
	uint32_t spill;	  /* the part of the slots that go to other zones; out of HUNDRED_PERCENT */
	bool divides;	  /* whether there are backends to take flows both inside the zone and outside it */
};

/* The zone that clients with this label prefer, or NULL. */
const char *zone_of_label(const struct config *config, const struct service *service, uint8_t label);

/* standings are those of all the configuration's backends. */
struct preference preference_for(const struct standing *standings, const struct service *service, const char *zone);

/* Whether a slot is among those that spill. As spill grows, no slot stops doing so. */
static inline bool slot_spills(uint32_t slot, uint32_t spill)
{
	/* Multiples of the golden ratio fall evenly over any run of slots. */
	return (uint64_t)(uint32_t)(slot * 0x9e3779b9u) * HUNDRED_PERCENT >> 32 < spill;
}

static inline bool is_in_zone(const struct backend *backend, const char *zone)
{
	return zone && backend->zone && !strcmp(backend->zone, zone);
}

/* Sets what each of the service's backends is due. */
void locality_share_out(const struct situation *situation, const struct service *service,
			struct transaction_backend *backends);
