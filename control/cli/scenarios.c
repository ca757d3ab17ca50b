#include "control/cli/scenarios.h"

#include "control/memory.h"

#include <err.h>
#include <stdlib.h>

enum { MILLION = 1 << 20 };

const struct scenario scenarios[] = {
	{"flows-1k", "1,000 established flows", 1000, 1, 100, WITH_IPV4, FORWARD_GRE, .by_default = true},
	{"flows-1m", "1,048,576 established flows", MILLION, 1, 100, WITH_IPV4, FORWARD_GRE, .by_default = true},
	{"new-flows", "every packet the SYN of a new flow", 0, 1, 100, WITH_IPV4, FORWARD_GRE, .by_default = true},
	{"services-1k", "flows-1m over 1,000 services", MILLION, 1000, 10, WITH_IPV4, FORWARD_GRE, .by_default = true},
	{"ipv6-1m", "flows-1m with IPv6 inside and outside", MILLION, 1, 100, WITH_IPV6, FORWARD_GRE,
	 .by_default = true},
	{"gue-1m", "flows-1m in GUE", MILLION, 1, 100, WITH_IPV4, FORWARD_GUE},
	{"gue-ipv6-1m", "ipv6-1m in GUE", MILLION, 1, 100, WITH_IPV6, FORWARD_GUE},
	{"random-1m", "services-1k in random order", MILLION, 1000, 10, WITH_IPV4, FORWARD_GRE, .shuffled = true},
	{"mixed-1m", "flows-1m, IPv4 and IPv6 at random", MILLION, 1, 100, WITH_IPV4 | WITH_IPV6, FORWARD_GRE,
	 .shuffled = true},
	{"flows-10m", "10,485,760 established flows", 10 * MILLION, 1, 100, WITH_IPV4, FORWARD_GRE},
	{0},
};

static void write_service(FILE *file, const struct scenario *scenario, unsigned number)
{
	fprintf(file, "  service-%04u:\n    forward: %s\n    listen:\n", number, forward_name(scenario->forward));
	if (scenario->families & WITH_IPV4)
		fprintf(file, "      - tcp://198.18.%u.%u:80\n", number / 256, number % 256);
	if (scenario->families & WITH_IPV6)
		fprintf(file, "      - tcp://[2001:db8:f::%x]:80\n", number + 16);
	fputs("    backends:\n", file);
	for (unsigned i = number * scenario->backends + 1; i <= (number + 1) * scenario->backends; i++)
		fprintf(file, scenario->families == WITH_IPV6 ? "      - 2001:db8:b::%x:%x\n" : "      - 10.0.%u.%u\n",
			i / 256, i % 256);
}

struct config *scenario_config(const struct scenario *scenario)
{
	struct mistakes mistakes = {0};
	size_t length;
	char *text;
	FILE *file = open_memstream(&text, &length);

	if (!file)
		err(EXIT_FAILURE, "cannot write the configuration of %s", scenario->name);
	fputs("hash_key: the key of every benchmark\nservices:\n", file);
	for (unsigned number = 0; number < scenario->services; number++)
		write_service(file, scenario, number);
	fclose(file);
	struct config *config = config_parse(scenario->name, text, length, &mistakes);
	if (!config)
		errx(EXIT_FAILURE, "%s: %s", scenario->name, mistakes.items->cause);
	free(text);
	return config;
}

static bool takes_new_flows(const struct service *service)
{
	for (uint32_t i = 0; i < service->backend_count; i++)
		if (service->backends[i].weight && service->backends[i].state == BACKEND_UP)
			return true;
	return false;
}

size_t scenario_targets(const struct scenario *scenario, const struct config *config, struct target **targets)
{
	size_t count = 0;

	*targets = allocate(config->listen_count, sizeof(**targets));
	for (const struct service *service = config->services; service < config->services + config->service_count;
	     service++) {
		const uint32_t listen_count = takes_new_flows(service) ? service->listen_count : 0;

		for (const struct listen *listen = service->listens; listen < service->listens + listen_count; listen++)
			if (scenario->families & 1 << listen->address.family)
				(*targets)[count++] = (struct target){
					listen->address,
					listen->protocol == PROTOCOL_ANY ? IPPROTO_TCP : listen->protocol,
					listen->first_port};
	}
	return count;
}
