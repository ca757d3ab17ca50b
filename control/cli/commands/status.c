#include "control/cli/client.h"

#include <stdlib.h>

static void print_readiness(const json_t *answer)
{
	const bool ready = flag_field(answer, "ready");

	printf("%s%s%s%s%s\n", colour(stdout, ready ? COLOUR_GOOD : COLOUR_BAD), ready ? "ready" : "not ready",
	       colour(stdout, COLOUR_NONE), ready ? "" : ": ", text_field(answer, "reason"));
}

static void print_service(json_t *answer)
{
	json_t *backends = json_object_get(answer, "backends"), *item;
	const char *state;
	size_t index;

	printf("%s is ", text_field(answer, "service"));
	print_readiness(answer);
	json_array_foreach (json_object_get(answer, "listen"), index, item)
		printf("  listen    %s\n", json_string_value(item));
	printf("  forward   %s, by a %s table\n", text_field(answer, "forward"), text_field(answer, "scheduler"));
	printf("  backends  %s", counter_field(backends, "total").text);
	json_object_foreach (backends, state, item)
		if (strcmp(state, "total") != 0)
			printf(", %s %s", counter_field(backends, state).text, state);
	if (*text_field(answer, "all_down"))
		printf(", so all_down: %s applies", text_field(answer, "all_down"));
	printf("\n  flows     %s\n  packets   %s\n", counter_field(answer, "flows").text,
	       counter_field(answer, "packets").text);
}

static void print_machine(const json_t *answer)
{
	const json_t *dataplane = json_object_get(answer, "dataplane"), *pids = json_object_get(answer, "pids");
	json_t *port;
	size_t index;

	json_array_foreach (json_object_get(answer, "ports"), index, port)
		printf("  port        %s: %s, %s\n", text_field(port, "name"), flag_field(port, "up") ? "up" : "down",
		       counted(number_field(port, "queues"), "queue").text);
	if (json_is_object(dataplane))
		printf("  data plane  process %lu, %s%s, %s, %s hugepages\n", number_field(pids, "dataplane"),
		       counted(number_field(dataplane, "workers"), "worker").text,
		       flag_field(dataplane, "spreads_in_software") ? " fed in software" : "",
		       text_field(dataplane, "instruction_set"),
		       flag_field(dataplane, "hugepages") ? "with" : "without");
	printf("  control     process %lu, %s\n", number_field(pids, "control"),
	       text_field(json_object_get(answer, "file"), "path"));
}

static void print_health(const json_t *answer)
{
	const json_t *probes = json_object_get(answer, "probes"), *policy;
	const char *service;

	if (number_field(probes, "targets"))
		printf("  probes      %s: %s passed, %s failed, %s lost on this side\n",
		       counted(number_field(probes, "targets"), "target").text, counter_field(probes, "passed").text,
		       counter_field(probes, "failed").text, counter_field(probes, "local").text);
	json_object_foreach (json_object_get(answer, "all_down"), service, policy)
		printf("  all_down    %s: %s\n", service, json_string_value(policy));
}

static void print_balancer(json_t *answer)
{
	static const char *const verdicts[] = {"forwarded", "replied", "passed", "dropped"};
	const json_t *services = json_object_get(answer, "services"), *backends = json_object_get(answer, "backends");
	const json_t *fleet = json_object_get(answer, "fleet");
	json_t *note;
	size_t index;

	print_readiness(answer);
	printf("  generation  %lu, fingerprint %s\n", number_field(answer, "generation"),
	       text_field(answer, "fingerprint"));
	printf("  serve       %s, announce: %s\n", flag_field(answer, "serve") ? "on" : "off",
	       text_field(answer, "announce"));
	if (fleet)
		printf("  fleet       revision %lu, %s etcd\n", number_field(fleet, "revision"),
		       flag_field(fleet, "connected") ? "following" : "cut off from");
	printf("  services    %s of %s forwarding\n", counter_field(services, "forwarding").text,
	       counter_field(services, "total").text);
	printf("  backends    %s of %s up\n", counter_field(backends, "up").text,
	       counter_field(backends, "total").text);
	print_health(answer);
	printf("  packets     %s received", counter_field(answer, "received").text);
	for (size_t i = 0; i < sizeof(verdicts) / sizeof(*verdicts); i++)
		printf("%c %s %s", i ? ',' : ':', counter_field(answer, verdicts[i]).text, verdicts[i]);
	putchar('\n');
	print_machine(answer);
	json_array_foreach (json_object_get(answer, "notes"), index, note)
		printf("%snote:%s %s\n", colour(stdout, COLOUR_BOLD), colour(stdout, COLOUR_NONE),
		       json_string_value(note));
}

static int run(const struct invocation *invocation)
{
	const bool one_service = invocation->operand_count;
	json_t *answer = ask_daemon(invocation, "status", json_pack("{so*}", "service", json_operand(invocation, 0)),
				    one_service ? QUESTION_PATIENCE : STATUS_PATIENCE);
	const bool ready = flag_field(answer, "ready");

	json_object_set_new(answer, "ready", json_boolean(ready));
	show_answer(invocation, answer, one_service ? print_service : print_balancer);
	return ready ? EXIT_SUCCESS : EXIT_FAILURE;
}

const struct command status_command = {
	.name = "status",
	.operands = "[SERVICE]",
	.most_operands = 1,
	.summary = "say whether the balancer, or one service, is ready",
	.details = "It exits 0 only when the tables are live, next hops and first probes have settled, and a port has\n"
		   "a link.\n"
		   "For a service, a backend must also take new flows.\n",
	.examples = "halbach status\n"
		    "halbach status web\n",
	.options = {&socket_option, &json_option},
	.run = run,
};
