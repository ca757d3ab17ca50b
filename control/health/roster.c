/* Works out the targets of a configuration, and carries over what is known from the last. */
#include "control/daemon/log.h"
#include "control/health/monitor_state.h"
#include "control/memory.h"

#include <stdlib.h>
#include <sys/param.h>

enum { AGENT_TIMEOUT = 2000, FIRST_PROBES_A_MILLISECOND = 10 };

/* A backend's need of a target or, with the role TARGETS_EACH, of a course. */
struct need {
	uint64_t key;
	const struct service *service;
	uint32_t place;
	unsigned role;
	struct address destination;
};

struct roster {
	struct need *needs;
	size_t count;
};

static uint64_t mix(uint64_t hash, const void *bytes, size_t size)
{
	return XXH3_64bits_withSeed(size ? bytes : "", size, hash);
}

static uint64_t mix_text(uint64_t hash, const char *text)
{
	return mix(hash, text, text ? strlen(text) : 0);
}

static uint64_t hash_check(const struct service *service)
{
	const struct check *check = &service->check;
	const bool tunnelled = check->via == VIA_TUNNEL;
	const uint32_t numbers[] = {check->type,
				    check->via,
				    check->port,
				    check->verify,
				    check->interval,
				    check->timeout,
				    check->rise,
				    check->fall,
				    tunnelled ? service->forward : 0,
				    tunnelled ? service->gue_port : 0};
	uint64_t hash = mix(mix(0, numbers, sizeof(numbers)), &check->statuses, sizeof(check->statuses));

	hash = mix(mix(hash, check->send.items, check->send.count), check->expect.items, check->expect.count);
	return mix_text(mix_text(mix_text(hash, check->path), check->host), check->ca_file);
}

/* destination is NULL for each backend's own address. */
static void add_needs(struct roster *roster, const struct service *service, unsigned role, uint64_t hash,
		      const struct address *destination)
{
	for (uint32_t i = 0; i < service->backend_count; i++) {
		const struct backend *backend = &service->backends[i];
		const struct address both[] = {backend->address, destination ? *destination : backend->address};
		/* Services that reach a backend in different ways must not aim one target. */
		const uint64_t way = role == TARGETS_EACH
					     ? 0
					     : mix(service->forward == FORWARD_L2, &backend->mac, sizeof(backend->mac));

		roster->needs[roster->count++] = (struct need){mix(hash ^ way, both, sizeof(both)), service,
							       service->first_backend + i, role, both[1]};
	}
}

static void add_service(struct roster *roster, const struct service *service)
{
	const uint32_t agent[] = {service->agent.port, service->agent.interval};
	const bool tunnelled = service->check.given && service->check.via == VIA_TUNNEL;

	add_needs(roster, service, TARGETS_EACH, mix_text(TARGETS_EACH, service->name), NULL);
	if (service->agent.port)
		add_needs(roster, service, AGENT, mix(AGENT, agent, sizeof(agent)), NULL);
	if (service->check.given && !tunnelled)
		add_needs(roster, service, IPV4, hash_check(service), NULL);
	for (enum family family = IPV4; tunnelled && family < FAMILY_COUNT; family++) {
		const struct address address = check_address(service, family);

		if (!address_is_unspecified(&address))
			add_needs(roster, service, family, hash_check(service), &address);
	}
}

static struct roster list_needs(const struct config *config)
{
	struct roster roster = {allocate(config->backend_count, (TARGETS_EACH + 1) * sizeof(struct need))};

	for (uint32_t i = 0; i < config->service_count; i++)
		if (service_is_watched(&config->services[i]))
			add_service(&roster, &config->services[i]);
	qsort(roster.needs, roster.count, sizeof(*roster.needs), compare_keys);
	return roster;
}

static struct memory draft_memory(const struct monitor *monitor, const struct roster *roster)
{
	uint64_t *keys = allocate(roster->count, sizeof(*keys));
	size_t count = 0;

	for (size_t i = 0; i < roster->count; i++)
		if (!count || keys[count - 1] != roster->needs[i].key)
			keys[count++] = roster->needs[i].key;

	const struct memory memory =
		count ? memory_draft(monitor->path, keys, count, &monitor->memory) : (struct memory){0};

	free(keys);
	return memory;
}

/* A backend that has a new check, or its first, stays as it was until that check decides otherwise. */
static void inherit(struct memo *memo, unsigned role, const struct watch *watch, const struct circumstances *before)
{
	if (role == TARGETS_EACH) {
		memo->course = watch->memo ? watch->memo->course : (struct course){.usable = is_usable(before)};
	} else if (role == AGENT) {
		if (watch->targets[AGENT])
			memo->testimony = watch->targets[AGENT]->memo->testimony;
	} else {
		const struct target *last = watch->targets[role] ? watch->targets[role] : watch->targets[!role];

		if (last && last->memo->record.health != HEALTH_CHECKING)
			memo->record = last->memo->record;
		else if (before->health == HEALTH_UP)
			memo->record.health = HEALTH_UP;
	}
}

static void open_ferry(struct monitor *monitor)
{
	monitor->ferry = allocate(1, sizeof(*monitor->ferry));
	if (!ferry_open(monitor->ferry, monitor->loop, &monitor->no_ferry))
		log_line("no probe can go through a tunnel: %s; use via: direct, or mend that and restart",
			 monitor->no_ferry.text);
}

static struct target *make_target(struct monitor *monitor, const struct need *need, uint32_t spread)
{
	static const struct probe_type *const types[] = {
		[CHECK_TCP] = &tcp_probe, [CHECK_HTTP] = &http_probe, [CHECK_HTTPS] = &http_probe,
		[CHECK_UDP] = &udp_probe, [CHECK_DNS] = &dns_probe,   [CHECK_ICMP] = &icmp_probe};
	const struct service *service = need->service;
	const struct check *check = &service->check;
	const bool agent = need->role == AGENT;
	struct target *target = allocate(1, sizeof(*target));

	*target = (struct target){
		need->key,
		monitor,
		.probe = {agent ? &agent_probe : types[check->type], .port = agent ? service->agent.port : check->port,
			  .passage = {service->backends[need->place - service->first_backend].address,
				      need->destination, !agent && check->via == VIA_TUNNEL, service->forward,
				      service->gue_port}},
		.interval = agent ? service->agent.interval : check->interval,
		.timeout = agent ? AGENT_TIMEOUT : check->timeout,
	};
	if (target->probe.passage.tunnelled && !monitor->ferry)
		open_ferry(monitor);
	target_begin(target, need->key % MIN(spread + 1, target->interval));
	return target;
}

/* A target that stays goes on undisturbed, with any probe that it has running. */
static void match_targets(struct monitor *monitor, const struct roster *roster, const struct memory *memory,
			  struct watch *watches)
{
	struct target **targets = allocate(roster->count, sizeof(struct target *)), **last = monitor->targets;
	size_t count = 0, passed = 0;

	for (const struct need *need = roster->needs; need < roster->needs + roster->count; need++) {
		struct memo *memo = memory_find(memory, need->key);

		memo->known = true;
		if (need->role == TARGETS_EACH) {
			watches[need->place].memo = memo;
			continue;
		}
		while (passed < monitor->target_count && last[passed]->key < need->key)
			target_free(last[passed++]);
		if (passed < monitor->target_count && last[passed]->key == need->key)
			targets[count++] = last[passed++];
		else if (!count || targets[count - 1]->key != need->key)
			targets[count++] = make_target(monitor, need, memory->count / 2 / FIRST_PROBES_A_MILLISECOND);
		targets[count - 1]->memo = memo;
		targets[count - 1]->probe.check = &need->service->check;
		watches[need->place].targets[need->role] = targets[count - 1];
	}
	while (passed < monitor->target_count)
		target_free(last[passed++]);
	free(last);
	monitor->targets = targets;
	monitor->target_count = count;
}

static void replace_rounds(struct monitor *monitor, const struct config *config)
{
	for (uint32_t i = 0; i < monitor->round_count; i++)
		schedule_cancel(&monitor->schedule, &monitor->rounds[i].alarm);
	free(monitor->rounds);
	monitor->rounds = allocate(config->service_count, sizeof(*monitor->rounds));
	monitor->round_count = config->service_count;
	for (uint32_t i = 0; i < config->service_count; i++) {
		monitor->rounds[i] = (struct round){monitor, &config->services[i]};
		if (config->services[i].check.graded)
			round_begin(&monitor->rounds[i]);
	}
}

void monitor_follow(struct monitor *monitor, const struct config *config, const uint32_t *origins,
		    const struct circumstances *before)
{
	const struct roster roster = list_needs(config);
	const struct memory memory = draft_memory(monitor, &roster);
	struct watch *watches = allocate(config->backend_count, sizeof(*watches));

	for (const struct need *need = roster.needs; need < roster.needs + roster.count; need++) {
		struct memo *memo = memory_find(&memory, need->key);
		const uint32_t origin = origins[need->place];

		if (memo->known)
			continue;
		if (need->role < AGENT)
			memo->record.health = HEALTH_CHECKING;
		if (origin != UINT32_MAX)
			inherit(memo, need->role, &monitor->watches[origin], &before[origin]);
		memo->known = origin != UINT32_MAX;
	}
	match_targets(monitor, &roster, &memory, watches);
	replace_rounds(monitor, config);
	memory_commit(monitor->path);
	memory_release(&monitor->memory);
	free(monitor->watches);
	free(roster.needs);
	monitor->memory = memory;
	monitor->watches = watches;
}
