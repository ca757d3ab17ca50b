#include "tests/fuzz/engines.h"

#include "control/history/history.h"
#include "dataplane/reports.h"

struct config *sample_config(unsigned which)
{
	static struct config *configs[COUNT(sample_services)];

	if (!configs[which]) {
		configs[which] = parse_services(sample_services[which]);
		configs[which]->node.mtu = SAMPLE_MTU;
	}
	return configs[which];
}

struct situation sample_situation(void)
{
	struct situation before = offline_situation(sample_config(0)), after = offline_situation(sample_config(1));
	const struct history *first = history_begin(&before);

	after.history = history_follow(first, before.config, &after, 1000);
	history_release(first);
	offline_situation_free(&before);
	return after;
}

uint64_t count_verdicts(const struct engine *engine)
{
	uint64_t count = 0;

	for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
		count += engine->workers[0]->counters.verdicts[verdict];
	return count;
}

void exercise(struct rig *rig)
{
	enum { BURSTS = 3, PACKETS = 32 };
	struct engine *engine = rig->engine;
	struct worker *worker = engine->workers[0];
	struct failure failure;
	struct parcel report;

	for (unsigned turn = 0; turn < BURSTS || fragments_are_waiting(&worker->fragments); turn++) {
		for (worker->burst.count = 0; turn < BURSTS && worker->burst.count < PACKETS;)
			worker->burst.mbufs[worker->burst.count++] = make_odd_packet(rig->pool);
		forward_and_check(engine, UINT16_MAX, 0);
		engine_advance(engine, engine->now + WAITING_TICKS);
		engine_review_load(engine, (turn + 1) * REVIEWS_PER_SECOND);
	}
	assert_true(report_counters(engine, FLOWS_NOW, &report, &failure));
	assert_int_equal(count_verdicts(engine), BURSTS * PACKETS);
	parcel_close(&report);
}

void check_situation(struct situation situation)
{
	struct rig rig = rig_create(1, 100);

	rig_commit_situation(&rig, situation);
	rig_free(&rig);
}
