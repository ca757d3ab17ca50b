#include "tests/unit/dataplane/model.h"

#include <netinet/tcp.h>
#include <sys/param.h>

enum { SECOND = 1000 };

static bool is_enabled(const struct model_backend *backend)
{
	return backend->listed && backend->state == BACKEND_UP && backend->weight;
}

static bool has_usable(const struct model_service *service, bool backups_too)
{
	for (const struct model_backend *backend = service->backends; backend < service->backends + HOSTS; backend++)
		if (is_enabled(backend) && !backend->down && (backups_too || !backend->backup))
			return true;
	return false;
}

static bool uses_all(const struct model_service *service)
{
	return service->use_all && !has_usable(service, true);
}

static uint64_t share(const struct model_service *service, const struct model_backend *backend)
{
	if (is_enabled(backend) && uses_all(service))
		return backend->weight;
	if (!is_enabled(backend) || backend->down || (backend->backup && has_usable(service, false)))
		return 0;
	return backend->weight * backend->health;
}

void model_fill(struct model_service *service)
{
	uint64_t claims[HOSTS], quotas[HOSTS] = {0}, total = 0, left = service->table_size;

	for (int i = 0; i < HOSTS; i++)
		total += claims[i] = share(service, &service->backends[i]);
	memset(service->slots, NO_HOST, sizeof(service->slots));
	if (!total)
		return;
	for (int i = 0; i < HOSTS; i++) {
		left -= quotas[i] = service->table_size * claims[i] / total;
		claims[i] = service->table_size * claims[i] % total;
	}
	for (int best = 0; left; left--, quotas[best]++, claims[best] = 0)
		for (int i = best = 0; i < HOSTS; i++)
			best = claims[i] > claims[best] ? i : best;
	for (unsigned turn = 0, slot = 0; slot < service->table_size; turn++)
		for (int i = 0; i < HOSTS; i++)
			if (turn < quotas[i])
				service->slots[slot++] = service->backends[i].host;
}

uint64_t model_hash(const struct model *model, const struct flow *flow, enum affinity affinity)
{
	const size_t size = flow->source.family == IPV4 ? 4 : 16;
	const uint8_t rest[8] = {flow->source_port >> 8, flow->source_port, flow->destination_port >> 8,
				 flow->destination_port, flow->protocol};
	const size_t hashed[] = {
		[AFFINITY_FLOW] = 2 * size + sizeof(rest), [AFFINITY_SOURCE] = size, [AFFINITY_ADDRESSES] = 2 * size};
	uint8_t bytes[256] = {0}; /* gcc cannot tell that XXH3 reads only 40 */

	memcpy(mempcpy(mempcpy(bytes, flow->source.bytes, size), flow->destination.bytes, size), rest, sizeof(rest));
	return XXH3_64bits_withSeed(bytes, hashed[affinity], model->seed);
}

static bool may_stay(const struct model *model, const struct model_service *service, int host, uint8_t protocol)
{
	const struct model_backend *backend = service->backends;

	while (backend->host != host)
		backend++;
	if (!backend->listed || backend->state == BACKEND_DISABLED)
		return false;
	return !backend->down || uses_all(service) ||
	       (protocol != IPPROTO_UDP && (backend->answers || model->now < backend->down_since + 30 * SECOND));
}

static int64_t time_overdue(const struct model *model, const struct model_entry *entry)
{
	return model->now - entry->since - entry->life - (entry->heard_again ? 2 * SECOND : 0);
}

bool model_is_unsure(const struct model *model, const struct model_entry *entry)
{
	return time_overdue(model, entry) > 0 && time_overdue(model, entry) < SECOND;
}

int model_route(const struct model *model, const struct model_service *service, const struct flow *flow,
		uint8_t tcp_flags, struct model_entry *entry)
{
	const uint32_t low = model_hash(model, flow, service->affinity);
	const int owner = service->slots[(uint64_t)low * service->table_size >> 32];
	const int64_t timeout = SECOND * (flow->protocol == IPPROTO_UDP ? model->timeouts.udp : model->timeouts.tcp);
	const int64_t now = model->now, age = now - entry->since;
	const bool syn = tcp_flags & TH_SYN;
	const bool reopens = syn && (entry->state == CLOSING || (entry->state == ON_PROBATION && age > 4 * SECOND));

	if (!service->track)
		return owner;
	if (entry->state == FORGOTTEN || time_overdue(model, entry) > 0 || reopens ||
	    !may_stay(model, service, entry->host, flow->protocol)) {
		if (owner != NO_HOST)
			*entry =
				(struct model_entry){ON_PROBATION, syn, false, owner, now, MIN(timeout, 3600 * SECOND)};
		return owner;
	}
	if (syn)
		return entry->host;
	if (entry->state == CLOSING || tcp_flags & (TH_FIN | TH_RST))
		*entry = (struct model_entry){CLOSING, .host = entry->host, now,
					      MIN(timeout, SECOND * model->timeouts.closing)};
	else if (entry->state == ESTABLISHED || entry->by_syn || age >= 2 * SECOND)
		*entry = (struct model_entry){ESTABLISHED, .host = entry->host, now, timeout};
	else
		entry->heard_again = true;
	return entry->host;
}
