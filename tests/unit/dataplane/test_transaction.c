#include "control/memory.h"
#include "dataplane/server.h"
#include "tests/unit/dataplane/rig.h"

#include <pthread.h>

static const char one_backend[] = "{web: {listen: 'tcp://203.0.113.10:80', table_size: 7, backends: [10.0.0.1]}}";
static const char three_services[] =
	"{web: {listen: 'tcp://203.0.113.10:80', table_size: 7, max_load: 125%, hot_split: on,"
	" locality: {clients: {0.0.0.0/1: a, 128.0.0.0/2: b}},"
	" backends: [{address: 10.0.0.2, zone: a}, {address: '2001:db8::3', zone: b},"
	" {address: 10.0.0.5, zone: a, state: draining}]},"
	" all: {listen: 'any://0.0.0.0/0', table_size: 11, backends: [10.0.0.4]},"
	" none: {listen: 'udp://[2001:db8:f::/64]:5-9'}}";

static void forward(struct rig *rig, uint32_t first)
{
	engine_enter(rig->engine, rig->engine->workers[0]);
	rig_forward(rig, rig->engine->workers[0], first, first % 3 ? TH_ACK : TH_SYN);
	engine_leave(rig->engine, rig->engine->workers[0]);
}

static size_t slot_bytes(const struct parcel *parcel)
{
	const struct transaction *head = parcel->bytes;
	const struct transaction_table *tables = (const void *)((const char *)head + head->tables.offset);
	size_t bytes = 0;

	for (size_t i = 0; i < head->tables.size / sizeof(*tables); i++)
		bytes += tables[i].slots.size;
	return bytes;
}

static size_t slots_sent(struct rig *rig, const char *services)
{
	struct config *config = parse_services(services);
	struct holdings next;
	struct parcel parcel = rig_write(rig, config, &next);
	const size_t slots = slot_bytes(&parcel) / sizeof(uint16_t);

	parcel_close(&parcel);
	free(next.ids);
	rig_commit(rig, config);
	config_free(config);
	return slots;
}

TEST(only_new_tables_are_sent_and_equal_ones_once)
{
	struct rig rig = rig_create(1, 1000);

	assert_int_equal(slots_sent(&rig, "{a: {listen: 'tcp://203.0.113.1', backends: &pool [10.0.0.1, 10.0.0.2]},"
					  " b: {listen: 'tcp://203.0.113.2', backends: *pool}}"),
			 65521);
	assert_int_equal(slots_sent(&rig, "{a: {listen: 'tcp://203.0.113.1', backends: [10.0.0.2, 10.0.0.1]},"
					  " b: {listen: 'tcp://203.0.113.2', table_size: 251, backends: [10.0.0.1]}}"),
			 251);
	assert_int_equal(rig.engine->snapshot->table_count, 2);
	assert_int_equal(slots_sent(&rig, "{c: {listen: 'udp://203.0.113.2', table_size: 251, backends: [10.0.0.1]}}"),
			 0);
	assert_int_equal(rig.engine->snapshot->table_count, 1);
	rig_free(&rig);
}

TEST(a_slot_past_the_backends_is_refused_and_changes_nothing)
{
	struct rig rig = rig_create(1, 1000);
	struct config *config =
		parse_services("{web: {listen: 'tcp://203.0.113.10:80', backends: [10.0.0.2, 10.0.0.3]}}");
	struct failure failure;
	struct holdings next;

	rig_commit_text(&rig, one_backend);
	struct parcel parcel = rig_write(&rig, config, &next);
	char *file = parcel.bytes;
	const struct transaction_table *table = (const void *)(file + ((struct transaction *)file)->tables.offset);
	((uint16_t *)(file + table->slots.offset))[table->size - 1] = 2;
	assert_false(engine_commit(rig.engine, file, parcel.size, &failure));
	assert_non_null(strstr(failure.text, "names a backend"));
	forward(&rig, 0);
	for (unsigned i = 0; i < BURST_SIZE; i++)
		assert_int_equal(outer_host(rig.engine->workers[0]->burst.mbufs[i]), 1);
	parcel_close(&parcel);
	free(next.ids);
	config_free(config);
	rig_free(&rig);
}

/* Zeros mostly stay harmless when changed, so this aims at what is near other bytes. */
static void damage(uint8_t *bytes, size_t size)
{
	size_t place = random_below(size);

	while (!bytes[place])
		place = (place + 1) % size;
	bytes[(place + random_below(4)) % size] = random_bits();
}

TEST(a_damaged_transaction_is_refused_or_harmless)
{
	enum { TRIALS = 2000 };
	struct rig rig = rig_create(1, 1000);
	struct config *config = parse_services(three_services);
	struct holdings next;
	struct parcel sound = rig_write(&rig, config, &next);
	uint8_t *copy = allocate_aligned(PART_ALIGNMENT, sound.size);
	uint64_t refused = 0, verdicts = 0;
	struct failure failure;

	rig_commit_text(&rig, one_backend);
	for (unsigned trial = 0; trial < TRIALS; trial++) {
		const struct snapshot *before = rig.engine->snapshot;

		memcpy(copy, sound.bytes, sound.size);
		for (unsigned i = 0; i <= trial % 3; i++)
			damage(copy, sound.size);
		if (!engine_commit(rig.engine, copy, sound.size - (trial % 100 ? 0 : trial), &failure)) {
			assert_ptr_equal(rig.engine->snapshot, before);
			refused++;
		}
		forward(&rig, trial * BURST_SIZE);
		engine_review_load(rig.engine, trial);
	}
	for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
		verdicts += rig.engine->workers[0]->counters.verdicts[verdict];
	assert_int_equal(verdicts, TRIALS * BURST_SIZE);
	assert_in_range(refused, TRIALS / 20, TRIALS - TRIALS / 20);
	free(copy);
	parcel_close(&sound);
	free(next.ids);
	config_free(config);
	rig_free(&rig);
}

static void *serve(void *socket)
{
	serve_requests(*(int *)socket, false);
	return NULL;
}

static void expect_answer(int socket, enum message_kind kind, const char *words)
{
	static struct message answer;
	struct failure failure;

	assert_true(message_receive(socket, &answer, &failure));
	assert_int_equal(answer.kind, kind);
	assert_non_null(strstr(answer.refusal.text, words));
}

TEST(requests_of_another_version_out_of_turn_or_unsealed_are_refused)
{
	const uint32_t future[] = {MESSAGE_VERSION + 1, MESSAGE_START, 1, 1000};
	const struct start start = {.workers = 1, .flows = 1000};
	struct failure failure;
	struct parcel unsealed;
	pthread_t thread;
	int ends[2];

	assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends), 0);
	assert_int_equal(pthread_create(&thread, NULL, serve, &ends[1]), 0);
	assert_int_equal(send(ends[0], future, sizeof(future), 0), sizeof(future));
	expect_answer(ends[0], MESSAGE_REFUSED, "one release");
	message_send(ends[0], MESSAGE_REPORT, NULL, 0, NO_ATTACHMENT, &failure);
	expect_answer(ends[0], MESSAGE_REFUSED, "out of turn");
	message_send(ends[0], MESSAGE_START, &start, sizeof(start), NO_ATTACHMENT, &failure);
	expect_answer(ends[0], MESSAGE_DONE, "");
	assert_true(parcel_create(&unsealed, 4096, &failure));
	message_send(ends[0], MESSAGE_COMMIT, NULL, 0, unsealed.file, &failure);
	expect_answer(ends[0], MESSAGE_REFUSED, "sealed");
	parcel_close(&unsealed);
	close(ends[0]);
	pthread_join(thread, NULL);
	close(ends[1]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_new_tables_are_sent_and_equal_ones_once),
		cmocka_unit_test(a_slot_past_the_backends_is_refused_and_changes_nothing),
		cmocka_unit_test(a_damaged_transaction_is_refused_or_harmless),
		cmocka_unit_test(requests_of_another_version_out_of_turn_or_unsealed_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
