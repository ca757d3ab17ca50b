/* What earlier tables cost, through many changes. */
#include "control/history/history.h"
#include "control/snapshot/earlier.h"
#include "control/snapshot/offline.h"
#include "tests/unit/dataplane/rig.h"

#include <stdio.h>

/* The first `changing` services get a weight that they have not had before. */
static struct config *config_at(unsigned turn, unsigned services, unsigned changing)
{
	size_t length;
	char *text;
	FILE *file = open_memstream(&text, &length);

	for (unsigned i = 0; i < services; i++)
		fprintf(file,
			"\n  s%u: {listen: 'tcp://203.0.113.1:%u', backends: [10.0.0.1, {address: 10.0.0.2, weight: "
			"%u}]}",
			i, i + 1, i < changing ? 1 + turn : 1);
	fclose(file);

	struct config *config = parse_services(text);

	free(text);
	return config;
}

static size_t tables_kept(unsigned changes, unsigned services, unsigned changing)
{
	const struct history *history = NULL;
	struct config *before = NULL;

	for (unsigned turn = 0; turn <= changes; turn++) {
		struct config *config = config_at(turn, services, changing);
		struct situation situation = offline_situation(config);
		const struct history *next = history_follow(history, before, &situation, 1000L * turn);

		offline_situation_free(&situation);
		history_release(history);
		config_free(before);
		history = next;
		before = config;
	}

	const size_t tables = earlier_count(history).tables;

	history_release(history);
	config_free(before);
	return tables;
}

TEST(a_service_keeps_its_earlier_tables_up_to_sixteen_however_many_others_stay_as_they_are)
{
	assert_int_equal(tables_kept(5, 3, 0), 0);
	assert_int_equal(tables_kept(5, 3, 2), 10);
	assert_int_equal(tables_kept(20, 1000, 1), 16);
}

TEST(services_that_all_change_share_256_mebibytes_but_keep_three_tables_each)
{
	/* 256 MiB hold 2,048 tables of the usual size. */
	assert_int_equal(tables_kept(12, 200, 200), 2000);
	assert_int_equal(tables_kept(5, 1000, 1000), 3000);
}

TEST(a_stored_era_is_refused_if_its_table_could_not_be_filled)
{
	struct config *config = config_at(0, 1, 0);
	struct service_table table = service_table_prepare(config, config->services, NULL);
	struct era *era = (struct era *)era_create(config, config->services, &table);
	uint32_t *const fields[] = {&era->size,
				    &era->member_count,
				    &era->members[1].name,
				    &era->members[1].group,
				    &era->members[1].position,
				    &era->members[1].range_count};
	const struct era *copy = era_copy((char *)era, era->bytes, config->seed);

	assert_memory_equal(copy, era, era->bytes);
	for (size_t i = 0; i < COUNT(fields); i++) {
		*fields[i] += 1001;
		assert_null(era_copy((char *)era, era->bytes, config->seed));
		*fields[i] -= 1001;
	}
	era_release(copy);
	era_release(era);
	service_table_free(&table);
	config_free(config);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_service_keeps_its_earlier_tables_up_to_sixteen_however_many_others_stay_as_they_are),
		cmocka_unit_test(services_that_all_change_share_256_mebibytes_but_keep_three_tables_each),
		cmocka_unit_test(a_stored_era_is_refused_if_its_table_could_not_be_filled),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
