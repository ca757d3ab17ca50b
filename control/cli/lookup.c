#include "control/cli/commands.h"
#include "control/cli/output.h"
#include "control/config/notation.h"
#include "control/snapshot/answers.h"
#include "control/snapshot/offline.h"

#include <stdlib.h>

static bool parse_flow(char *const *operands, struct flow *flow, struct failure *failure)
{
	if (!parse_protocol(operands[0], &flow->protocol, failure) ||
	    !parse_endpoint(operands[1], &flow->source, &flow->source_port, failure) ||
	    !parse_endpoint(operands[2], &flow->destination, &flow->destination_port, failure))
		return false;
	if (flow->protocol == PROTOCOL_ANY)
		return failed(failure, "a flow has one protocol: tcp, udp or sctp");
	if (flow->source.family != flow->destination.family)
		return failed(failure, "the two addresses must both be IPv4 or both be IPv6");
	return true;
}

static void print_answer(const json_t *answer)
{
	printf("service  %s\n", text_field(answer, "service"));
	printf("backend  %s, at %s by %s\n", text_field(answer, "backend"), text_field(answer, "address"),
	       text_field(answer, "forward"));
	printf("why      the flow's hash, %s, falls in slot %u of the %s in the service's %s table\n",
	       text_field(answer, "hash"), (unsigned)number_field(answer, "slot"),
	       with_commas(number_field(answer, "size")).text, text_field(answer, "scheduler"));
}

static int run(const struct invocation *invocation)
{
	struct failure failure;
	struct config *config;
	struct flow flow;

	if (!parse_flow(invocation->operands, &flow, &failure))
		return wrong_usage(invocation, "%s", failure.text);
	int status = load_config_option(invocation, &config);
	if (status)
		return status;
	struct situation situation = offline_situation(config);
	json_t *answer = answer_lookup(&situation, &flow);

	if (!*text_field(answer, "service"))
		status = refuse("no service takes this flow: %s", text_field(answer, "reason"));
	else if (!*text_field(answer, "backend"))
		status = refuse("%s, no_backend: %s", text_field(answer, "service"), text_field(answer, "reason"));
	if (option_value(invocation, &json_option))
		print_json(json_incref(answer));
	else if (!status)
		print_answer(answer);
	json_decref(answer);
	offline_situation_free(&situation);
	config_free(config);
	return status;
}

const struct command lookup_command = {
	.name = "lookup",
	.operands = "PROTOCOL CLIENT:PORT ADDRESS:PORT",
	.least_operands = 3,
	.most_operands = 3,
	.summary = "say where a flow goes, and why",
	.details = "It exits 1 if no service or no backend takes the flow.\n",
	.examples = "halbach lookup -c halbach.yaml tcp 198.51.100.7:40000 203.0.113.10:80\n"
		    "halbach lookup -c halbach.yaml tcp '[2001:db8:c::7]:40000' '[2001:db8:f::10]:80'\n",
	.options = {&config_option, &json_option},
	.run = run,
};
