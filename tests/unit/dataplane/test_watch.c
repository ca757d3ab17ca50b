#include "tests/unit/dataplane/rig.h"

enum { UPTIME_SECONDS = 1001 };

TEST(flows_that_open_before_the_first_review_count_for_hot_split)
{
	struct rig rig = rig_create(1, 1000);
	uint32_t counted = 0;

	engine_advance(rig.engine, UPTIME_SECONDS * TICKS_PER_SECOND);
	rig_commit_text(&rig, "{web: {listen: tcp://203.0.113.10:80, hot_split: on, backends: [10.0.0.1, 10.0.0.2]}}");
	rig_forward(&rig, rig.engine->workers[0], 0, TH_SYN);
	engine_review_load(rig.engine, UPTIME_SECONDS * REVIEWS_PER_SECOND + 1);
	for (unsigned number = 0; number < NUMBER_LIMIT; number++)
		counted += rig.engine->watch->heat.by_owner[number];
	assert_int_equal(counted, BURST_SIZE);
	rig_free(&rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(flows_that_open_before_the_first_review_count_for_hot_split)};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
