#include "control/daemon/checkups.h"

#include "control/daemon/lineage.h"
#include "control/daemon/log.h"
#include "control/memory.h"

#include <stdlib.h>
#include <sys/param.h>

void checkups_follow(struct monitor *monitor, const struct config *config, const struct view *last)
{
	const struct config *before = last ? last->situation.config : NULL;
	struct lineage lineage = lineage_trace(before, config);

	/* A name that has moved to another address is on a machine that has passed no probe. */
	for (uint32_t i = 0; before && i < config->service_count; i++) {
		const struct service *service = &config->services[i];

		for (uint32_t j = 0; lineage.services[i] != NO_ORIGIN && j < service->backend_count; j++) {
			const struct service *elder = &before->services[lineage.services[i]];
			uint32_t *origin = &lineage.backends[service->first_backend + j];

			if (*origin != NO_ORIGIN &&
			    address_compare(&elder->backends[*origin - elder->first_backend].address,
					    &service->backends[j].address))
				*origin = NO_ORIGIN;
		}
	}
	monitor_follow(monitor, config, lineage.backends, last ? last->circumstances : NULL);
	lineage_free(&lineage);
}

static void observe_backend(struct view *view, struct monitor *monitor, uint32_t place, struct setbacks *setbacks)
{
	struct circumstances *backend = &view->circumstances[place];
	const struct finding finding = monitor_finding(monitor, place);

	backend->signs = finding.signs;
	if (finding.setback.since)
		setbacks->items[place] = finding.setback;
	/* With no way, it is not being probed. */
	if (backend->health != HEALTH_UP) {
		backend->signs.answers = false;
		return;
	}
	backend->health = finding.health;
	view->probing |= finding.awaited;
	if (finding.health != HEALTH_UP)
		view->reasons[place] = copy_text(finding.health == HEALTH_DOWN ? finding.setback.cause.text
									       : "it has passed no probe yet");
}

void checkups_observe(struct view *view, struct monitor *monitor, const struct next_hops *next_hops)
{
	const struct situation *situation = &view->situation;
	const struct config *config = situation->config;
	struct setbacks *setbacks = allocate(1, sizeof(*setbacks) + config->backend_count * sizeof(struct setback));
	struct bearing *bearings = allocate(situation->way_count, sizeof(*bearings));

	for (const struct service *service = config->services; service < config->services + config->service_count;
	     service++) {
		for (uint32_t i = 0; service_is_watched(service) && i < service->backend_count; i++) {
			const uint32_t place = service->first_backend + i;
			const uint16_t way = view->circumstances[place].way;

			if (way != NO_WAY && !bearings[way].way) {
				bearings[way].way = &situation->ways[way];
				bearings[way].interface =
					next_hops_way_back(next_hops, bearings[way].way, bearings[way].sources);
			}
			monitor_aim(monitor, place, way == NO_WAY ? &(struct bearing){0} : &bearings[way]);
			observe_backend(view, monitor, place, setbacks);
		}
	}
	free(bearings);
	view->setbacks = setbacks;
	view->pending |= view->probing;
}

static void log_changes(const struct service *service, const char *name, const struct circumstances *backend,
			struct course *course)
{
	const struct signs *signs = &backend->signs;

	if (signs->agent_state != course->agent_state)
		log_line("%s: %s is %s, by its agent", service->name, name,
			 signs->agent_state == BACKEND_UP ? "ready" : backend_state_name(signs->agent_state));
	course->agent_state = signs->agent_state;
	if (backend->health != HEALTH_UP || signs->demerit == course->demerit)
		return;
	log_line("%s: %s is at %d%% health%s%s", service->name, name, 100 - signs->demerit, signs->demerit ? ": " : "",
		 signs->demerit ? demerit_cause(signs) : "");
	course->demerit = signs->demerit;
}

void checkups_conclude(struct view *view, struct monitor *monitor, bool started, int64_t now)
{
	const struct config *config = view->situation.config;

	for (const struct service *service = config->services; service < config->services + config->service_count;
	     service++) {
		for (uint32_t i = 0; service_is_watched(service) && i < service->backend_count; i++) {
			struct circumstances *backend = &view->circumstances[service->first_backend + i];
			struct course *course = monitor_course(monitor, service->first_backend + i);

			backend->state = MAX(backend->state, backend->signs.agent_state);
			if (!backend->draining_since)
				backend->draining_since = backend->signs.agent_draining_since;
			/* Those that a balancer finds at its start have been serving through others. */
			if (is_usable(backend) && !course->usable)
				course->warming_since = started && service->slow_start ? now : 0;
			if (backend->health != HEALTH_CHECKING)
				course->usable = is_usable(backend);
			backend->warming_since = course->warming_since;
			log_changes(service, service->backends[i].name, backend, course);
		}
	}
}
