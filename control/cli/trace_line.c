#include "control/cli/trace_line.h"

#include "control/config/notation.h"
#include "control/snapshot/locality.h"

#include <inttypes.h>
#include <stdlib.h>

static void print_endpoint(FILE *stream, const struct address *address, uint16_t port, bool has_port)
{
	fputs(has_port ? endpoint_text(address, port).text : address_text(address).text, stream);
}

static void print_tcp_flags(FILE *stream, uint8_t flags)
{
	static const char letters[] = "FSRP.UEW"; /* as tcpdump has them */

	fputs(" [", stream);
	for (unsigned bit = 0; bit < 8; bit++)
		if (flags >> bit & 1)
			fputc(letters[bit], stream);
	fputc(']', stream);
}

const char *traced_protocol_name(uint8_t protocol)
{
	if (protocol == IPPROTO_TCP || protocol == IPPROTO_UDP || protocol == IPPROTO_SCTP)
		return protocol_name(protocol);
	return protocol == IPPROTO_ICMP || protocol == IPPROTO_ICMPV6 ? "icmp" : NULL;
}

static void print_packet(FILE *stream, const struct trace *trace)
{
	const struct flow *flow = &trace->flow;
	const bool has_ports = trace->legibility == LEGIBLE_PORTS;

	if (trace->legibility == LEGIBLE_NOTHING) {
		fprintf(stream, "ethertype 0x%04x", trace->ether_type);
		return;
	}
	if (traced_protocol_name(flow->protocol))
		fprintf(stream, "%s ", traced_protocol_name(flow->protocol));
	else
		fprintf(stream, "protocol %u ", flow->protocol);
	print_endpoint(stream, &flow->source, flow->source_port, has_ports);
	fputs(" > ", stream);
	print_endpoint(stream, &flow->destination, flow->destination_port, has_ports);
	if (trace->tcp_flags)
		print_tcp_flags(stream, trace->tcp_flags);
}

static void print_choice(FILE *stream, const struct trace *trace, const struct config *config,
			 const struct service *service)
{
	const struct backend *backend = &service->backends[trace->backend - service->first_backend];
	const bool by_table = trace->choice != CHOICE_TRACKED && trace->choice < CHOICE_QUOTED;
	const char *zone =
		by_table ? zone_of_label(config, service, filter_label(&service->locality.clients, &trace->flow.source))
			 : NULL;

	fprintf(stream, " %s: %s", backend->name, choice_meaning(trace->choice));
	if (zone)
		fprintf(stream, "; %s zone %s", is_in_zone(backend, zone) ? "in" : "spilled from", zone);
	for (unsigned i = 0; i < trace->hop_count; i++)
		fprintf(stream, "%s %s", i ? "," : "; hops",
			service->backends[trace->hops[i] - service->first_backend].name);
	fputc('\n', stream);
}

void print_outcome(FILE *stream, const struct trace *trace, const struct config *config)
{
	const struct service *service =
		trace->service < config->service_count ? &config->services[trace->service] : NULL;

	fprintf(stream, "%s%s", verdict_is_drop(trace->verdict) ? "dropped " : "", verdict_name(trace->verdict));
	if (service)
		fprintf(stream, " %s", service->name);
	if (service && trace->verdict == VERDICT_FORWARDED)
		print_choice(stream, trace, config, service);
	else if (trace->verdict == VERDICT_REPLIED)
		fprintf(stream, ": %s\n", choice_meaning(trace->choice));
	else
		fprintf(stream, ": %s\n", verdict_meaning(trace->verdict));
}

void print_trace(FILE *stream, const struct trace *trace, const struct config *config)
{
	const lldiv_t time = lldiv(llabs(trace->nanoseconds) / 1000, 1000000);

	fprintf(stream, "%" PRIu64 " %s%lld.%06lld ", trace->number, trace->nanoseconds < 0 ? "-" : "", time.quot,
		time.rem);
	print_packet(stream, trace);
	fputc(' ', stream);
	print_outcome(stream, trace, config);
}
