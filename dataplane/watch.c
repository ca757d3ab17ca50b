#include "dataplane/watch.h"

enum {
	HALF_LIFE = 4 * REVIEWS_PER_SECOND,
	/* A census reads every bucket. It may read so many a second, and so many for each flow each second. */
	CENSUS_BUCKETS_PER_SECOND = 1 << 21,
	CENSUS_BUCKETS_PER_FLOW = 1 << 13,
};

/* Returns whether it had any more. */
static bool read_log(struct watch *watch, unsigned worker)
{
	const struct openings *openings = &watch->workers[worker]->openings;
	const uint64_t logged = __atomic_load_n(&openings->logged, __ATOMIC_ACQUIRE);
	const uint64_t unread = RTE_MIN(logged - watch->logs_read[worker], (uint64_t)OPENING_LOG_SIZE);

	/* One that is overwritten as it is read makes one false sample, which cannot make a slot hot. */
	for (uint64_t i = logged - unread; i < logged; i++)
		heat_count(&watch->heat, openings->log[i % OPENING_LOG_SIZE]);
	watch->logs_read[worker] = logged;
	return unread;
}

bool watch_advance(struct watch *watch, uint64_t now)
{
	const uint64_t halvings = now / HALF_LIFE - watch->now / HALF_LIFE, before = watch->openings;
	bool logged = false;

	watch->now = now;
	watch->openings = 0;
	for (unsigned i = 0; i < watch->worker_count; i++) {
		watch->openings += __atomic_load_n(&watch->workers[i]->openings.count, __ATOMIC_RELAXED);
		logged |= read_log(watch, i);
	}
	if (halvings)
		heat_halve(&watch->heat, halvings);
	return halvings || logged || watch->openings != before;
}

/* Once a second, unless the tables are vast, or flows so few that a long, sparse capture would be all censuses. */
bool watch_wants_census(const struct watch *watch)
{
	const uint64_t seconds = (watch->now - watch->census_time) / REVIEWS_PER_SECOND;
	const uint64_t buckets = watch->worker_count * watch->workers[0]->flows.bucket_count;
	const uint64_t flows = watch->openings - watch->ended;

	return seconds * RTE_MIN((flows + 1) * CENSUS_BUCKETS_PER_FLOW, (uint64_t)CENSUS_BUCKETS_PER_SECOND) >= buckets;
}

static uint32_t opened_on(const struct watch *watch, uint16_t number)
{
	uint32_t sum = 0;

	for (unsigned i = 0; i < watch->worker_count; i++)
		sum += __atomic_load_n(&watch->workers[i]->openings.by_number[number], __ATOMIC_RELAXED);
	return sum;
}

void watch_take_census(struct watch *watch, const struct snapshot *snapshot, const struct census *census)
{
	watch->ended = watch->openings;
	for (const uint16_t *number = snapshot->numbers; number < snapshot->numbers + snapshot->backend_count;
	     number++) {
		const uint64_t open = census->live[*number] - census->closing[*number];

		watch->baselines[*number] = open - opened_on(watch, *number);
		watch->ended -= open;
	}
	watch->census_time = watch->now;
}

/* As in Mirrokni, Thorup and Zadimoghaddam's bounded loads: the next flow is counted in, and the bound is rounded up.
 * So some backend always has room. */
static uint32_t bound_of(uint64_t pool_load, uint32_t share, uint32_t max_load)
{
	const unsigned __int128 whole = (uint64_t)WHOLE_SHARE * HUNDRED_PERCENT;
	const uint64_t bound = ((unsigned __int128)(pool_load + 1) * share * max_load + whole - 1) / whole;

	return RTE_MIN(bound, UINT32_MAX);
}

static void review_service(struct watch *watch, const struct snapshot *snapshot, const struct policy *policy)
{
	const uint16_t *numbers = snapshot->numbers + policy->backends.first;
	const struct due *dues = snapshot->policies.dues + policy->backends.first;
	uint64_t pool_loads[POOL_LIMIT] = {0}, pool_heats[POOL_LIMIT] = {0};

	for (uint32_t i = 0; i < policy->backends.count; i++) {
		watch->loads[numbers[i]] = watch->baselines[numbers[i]] + opened_on(watch, numbers[i]);
		pool_loads[dues[i].pool] += dues[i].share ? watch->loads[numbers[i]] : 0;
		pool_heats[dues[i].pool] += watch->heat.by_owner[numbers[i]];
	}
	for (uint32_t i = 0; i < policy->backends.count; i++) {
		const uint16_t number = numbers[i];
		const uint32_t bound = bound_of(pool_loads[dues[i].pool], dues[i].share, policy->load.max_load);
		const bool overloaded = bound && watch->loads[number] >= bound;

		watch->bounds[number] = bound;
		watch->heat.of_pool[number] = pool_heats[dues[i].pool];
		if (watch->flags.overloaded[number] != overloaded)
			__atomic_store_n(&watch->flags.overloaded[number], overloaded, __ATOMIC_RELAXED);
	}
}

void watch_review(struct watch *watch, const struct snapshot *snapshot)
{
	for (uint32_t i = 0; i < snapshot->service_count; i++)
		if (load_is_watched(&snapshot->policies.of_service[i].load))
			review_service(watch, snapshot, &snapshot->policies.of_service[i]);
	heat_judge(&watch->heat, snapshot, &watch->flags);
}

void watch_report(const struct watch *watch, const struct snapshot *snapshot, struct report *report)
{
	for (uint32_t place = 0; place < snapshot->backend_count; place++) {
		const uint16_t number = snapshot->numbers[place];
		struct backend_load *load = &report->backends[place].load;

		*load = (struct backend_load){watch->loads[number], watch->bounds[number],
					      watch->flags.overloaded[number]};
		for (unsigned i = 0; i < watch->worker_count; i++)
			load->diverted +=
				__atomic_load_n(&watch->workers[i]->openings.diverted[number], __ATOMIC_RELAXED);
	}
	report->hot_slot_count = heat_report(&watch->heat, snapshot, &watch->flags, report->hot_slots);
}
