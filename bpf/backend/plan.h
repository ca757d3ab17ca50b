/* Works out what some settings come to on this machine, or why they cannot work here. It changes nothing. */
#pragma once

#include "bpf/backend/needs.h"
#include "bpf/backend/settings.h"

struct plan {
	struct orders orders; /* its prefixes are the settings' own */
	struct needs needs;
	bool answers_may_leave_elsewhere; /* by a device that the settings do not name */
};

/* Free plan->needs.items either way. */
bool plan_make(struct plan *plan, const struct settings *settings, const struct routing *routing,
	       struct failure *failure);
