/* What the probes through the tunnels say of each backend. */
#include "control/doctor/doctor.h"

#include <string.h>

struct subject {
	const struct service *service;
	const struct backend *backend;
};

static bool is_lost(const json_t *probe)
{
	return flag_field(probe, "sent") && !flag_field(probe, "answered");
}

/* One finding for all the addresses that are silent. Its command has the others too, as `up` replaces everything. */
static void find_silence(struct examination *examination, const struct subject *subject, json_t *probes, bool unwraps)
{
	char lost[1024] = "", all[1024] = "";
	const char *source = NULL;
	json_t *probe;
	size_t index;

	json_array_foreach (probes, index, probe) {
		const char *address = text_field(probe, "address");

		snprintf(all + strlen(all), sizeof(all) - strlen(all), " --address %s", address);
		if (!is_lost(probe))
			continue;
		snprintf(lost + strlen(lost), sizeof(lost) - strlen(lost), "%s%s", source ? ", " : "", address);
		source = text_field(probe, "source");
	}
	if (subject->service->forward == FORWARD_L2)
		snprintf(all + strlen(all), sizeof(all) - strlen(all), " --mss off");
	else if (subject->service->forward == FORWARD_GUE)
		snprintf(all + strlen(all), sizeof(all) - strlen(all), " --gue-port %u", subject->service->gue_port);
	if (source)
		find(examination, "tunnels", LEVEL_PROBLEM,
		     "%s of %s is silent at %s: %s. On it, with any other addresses and senders that it needs, run: "
		     "halbach-backend up --device DEVICE%s --from %s",
		     subject->backend->name, subject->service->name, lost,
		     unwraps ? "it unwraps the tunnel, but that service address is missing there, or filtered"
			     : "it is not unwrapping the tunnel, or the service address is missing there "
			       "('halbach-backend status' says which)",
		     all, source);
}

static void judge_probe(struct examination *examination, const struct subject *subject, const json_t *small,
			const json_t *large)
{
	const char *name = subject->backend->name, *service = subject->service->name;
	const char *address = text_field(small, "address"), *cause = text_field(small, "cause");

	/* A backend that has no way has no source, and next_hops has said why. */
	if (!*text_field(small, "source") || is_lost(small))
		return;
	if (!flag_field(small, "sent"))
		find(examination, "tunnels", LEVEL_WARNING, "%s of %s could not be probed at %s (%s)", name, service,
		     address, cause);
	else if (is_lost(large))
		find(examination, "tunnels", LEVEL_PROBLEM,
		     "%s of %s answers small packets to %s, but not full-size ones: an MTU on the way is below %d. Set "
		     "node.mtu to that MTU or, on the backend and each link to it, run: ip link set dev DEVICE mtu %d",
		     name, service, address, (int)number_field(large, "mtu"), (int)number_field(large, "mtu"));
	else if (*cause && !flag_field(small, "any_port"))
		find(examination, "tunnels", LEVEL_WARNING,
		     "%s of %s has %s, but nothing listens on its port %d; start the server, on that address or the "
		     "wildcard",
		     name, service, address, (int)number_field(small, "port"));
}

/* Returns how many probes were answered. */
static size_t judge_backend(struct examination *examination, const struct subject *subject, json_t *small,
			    json_t *large)
{
	size_t index, answered = 0;
	json_t *probe;

	json_array_foreach (small, index, probe)
		answered += flag_field(probe, "answered");
	find_silence(examination, subject, small, answered);
	json_array_foreach (small, index, probe)
		judge_probe(examination, subject, probe, json_array_get(large, index));
	return answered;
}

void judge_probes(struct examination *examination, json_t *small, json_t *large)
{
	const uint64_t left_out = number_field(small, "left_out");
	const char *service_name, *backend_name;
	json_t *backends, *probes;
	size_t answered = 0;

	json_object_foreach (json_object_get(small, "services"), service_name, backends) {
		const struct service *service = config_find_service(examination->config, service_name);
		const json_t *padded = json_object_get(json_object_get(large, "services"), service_name);

		json_object_foreach (backends, backend_name, probes) {
			/* The configuration may have changed meanwhile. */
			struct subject subject = {service,
						  service ? service_find_backend(service, backend_name) : NULL};

			if (subject.backend)
				answered += judge_backend(examination, &subject, probes,
							  json_object_get(padded, backend_name));
		}
	}
	if (left_out)
		find(examination, "tunnels", LEVEL_WARNING,
		     "%d services were not probed, as there are too many; for one of them, run: halbach doctor SERVICE",
		     (int)left_out);
	find(examination, "tunnels", LEVEL_OK_IF_ALONE,
	     answered ? "every probe was answered, small and at full size"
		      : "there was nothing to probe: that needs a backend that can be reached, and one address");
}
