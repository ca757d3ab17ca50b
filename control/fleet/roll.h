/* The roll: what each balancer says of itself in etcd, under a lease that it renews every second. Its short report is
 * at balancers/ID, and the fingerprint of each of its services at fingerprints/ID. */
#pragma once

#include "control/fleet/etcd.h"
#include "control/json.h"

#include <inttypes.h>

/* A balancer that has been silent for the first is not waited for, and after the second it is off the roll. */
enum { SILENT_SECONDS = 4, LEASE_SECONDS = 60 };

struct roll_key {
	char text[40];
};

static inline struct roll_key roll_key(const char *kind, int64_t id)
{
	struct roll_key key;

	snprintf(key.text, sizeof(key.text), "%s/%016" PRIx64, kind, id);
	return key;
}

/* The key of a service among the fingerprints. Names would be too long for one value. */
struct roll_key roll_service_key(const char *name);

/* An array of the reports, in the order of their names, each with "id", "silent" and "silent_seconds". */
json_t *roll_call(struct etcd *etcd, struct failure *failure);

/* The fingerprints of the balancer of this report; an empty object if it has just left. */
json_t *roll_fingerprints(struct etcd *etcd, const json_t *report, struct failure *failure);

static inline bool is_silent(const json_t *report)
{
	return flag_field(report, "silent");
}
