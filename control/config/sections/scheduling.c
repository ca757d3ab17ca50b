#include "control/config/sections/scheduling.h"

#include "control/memory.h"

#include <inttypes.h>
#include <stdlib.h>

void read_table_size(struct reader *reader, const struct key *key, const struct value *value, void *owner)
{
	/* The scheduler has put its default here, which must not pass for a size that could not be read. */
	((struct service *)owner)->table_size = 0;
	read_number(reader, key, value, owner);
}

void write_table_size(struct writer *writer, const struct key *key, const void *owner)
{
	(void)key;
	writer_number(writer, ((const struct service *)owner)->table_size);
}

void write_points(struct writer *writer, const struct key *key, const void *owner)
{
	const struct service *service = owner;

	(void)key;
	if (service->scheduler->takes_points)
		writer_number(writer, service->points);
}

void write_capacity(struct writer *writer, const struct key *key, const void *owner)
{
	const struct backend *backend = owner;

	(void)key;
	if (backend->capacity)
		writer_number(writer, backend->capacity);
}

static const struct {
	const char *suffix;
	uint32_t in_an_hour;
} rate_units[] = {{"/s", 3600}, {"/m", 60}, {"/h", 1}, {0}};

void read_migrate(struct reader *reader, const struct key *key, const struct value *value, void *owner)
{
	const char *text = expect_text(reader, key, value);
	struct failure failure;
	uint64_t count;

	if (!text)
		return;

	const char *suffix = strchrnul(text, '/');
	char *digits = format_text("%.*s", (int)(suffix - text), text);
	size_t unit = 0;

	while (rate_units[unit].suffix && strcasecmp(suffix, rate_units[unit].suffix) != 0)
		unit++;
	if (rate_units[unit].suffix && parse_number(digits, 1, MAX_MIGRATE_RATE, &count, &failure))
		((struct service *)owner)->slots_an_hour = count * rate_units[unit].in_an_hour;
	else
		blame(reader, value, "%s: %s is not a rate; write from 1 to %d slots and /s, /m or /h, as in 200/m",
		      key->name, quote(text).text, MAX_MIGRATE_RATE);
	free(digits);
}

void write_migrate(struct writer *writer, const struct key *key, const void *owner)
{
	const struct service *service = owner;
	size_t unit = 0;

	(void)key;
	if (!service->scheduler->takes_ranges)
		return;
	while (service->slots_an_hour % rate_units[unit].in_an_hour)
		unit++;
	writer_number(writer, service->slots_an_hour / rate_units[unit].in_an_hour);
	writer_add(writer, rate_units[unit].suffix);
}

void refuse_key(struct reader *reader, const struct given *given, const char *key, const struct scheduler *scheduler,
		const struct scheduler *taker)
{
	const struct value *value = given_value(given, key);

	if (value)
		blame(reader, value, "%s: the scheduler %s takes none; remove it, or use %s", key, scheduler->name,
		      taker->name);
}

static void check_size(struct reader *reader, const struct value *size, const struct service *service)
{
	const uint32_t slots = service->table_size, least = service->backend_count;
	const bool prime = service->scheduler->needs_prime;

	if (slots < least)
		blame(reader, size, "table_size: %u is fewer slots than the %u backends; the least %s that fits is %u",
		      slots, least, prime ? "prime" : "size", prime ? seek_prime(least, 1) : least);
	else if (prime && !is_prime(slots))
		blame(reader, size, "table_size: %u is not a prime; the nearest primes are %u and %u", slots,
		      seek_prime(slots, -1), seek_prime(slots, 1));
}

static void check_ring(struct reader *reader, const struct given *given, const struct service *service)
{
	const struct value *points = given_value(given, "points");
	uint64_t total = 0;

	for (uint32_t i = 0; i < service->backend_count; i++)
		total += ring_points(service->points, service->backends[i].weight);
	if (total > MAX_RING_POINTS)
		blame(reader, points ? points : given_value(given, "scheduler"),
		      "the ring would have %" PRIu64 " points, over the limit of 2 million; lower points (%u for a "
		      "backend of weight %d) or the weights",
		      total, service->points, USUAL_WEIGHT);
}

void check_scheduling(struct reader *reader, const struct given *given, const struct service *service)
{
	const struct scheduler *scheduler = service->scheduler;
	const struct value *size = given_value(given, "table_size");

	if (!scheduler)
		return;
	if (size && service->table_size)
		check_size(reader, size, service);
	if (service->slack && !scheduler->takes_slack)
		refuse_key(reader, given, "slack", scheduler, schedulers[0]);
	if (service->slots_an_hour && !scheduler->takes_ranges)
		refuse_key(reader, given, "migrate", scheduler, &slots_scheduler);
	if (scheduler->takes_points)
		check_ring(reader, given, service);
	else if (service->points)
		refuse_key(reader, given, "points", scheduler, &ring_scheduler);
}
