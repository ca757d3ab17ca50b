/* The health file that the last control plane left. Whatever it holds, findings must be printable, and each weight
 * must lie between 0 and what an agent's greatest load makes of the configured one. */
#include "control/config/canonical.h"
#include "control/config/file.h"
#include "control/health/monitor_state.h"
#include "tests/fuzz/fuzzer.h"

#define PATH SCRATCH "health"

enum { NOW = 100000, BACKENDS = 2 };

static struct monitor *monitor;
static struct config *config;

static void follow(void)
{
	monitor_follow(monitor, config, (const uint32_t[BACKENDS]){UINT32_MAX, UINT32_MAX}, NULL);
}

static void hear(uint32_t place, enum outcome outcome)
{
	struct target *const *targets = monitor->watches[place].targets;

	record_note(&targets[IPV4]->entry->record, &config->services->check, &(struct result){outcome, 9, {"why"}},
		    NOW);
	agent_report_note(&targets[AGENT]->entry->report, outcome == OUTCOME_PASSED ? "50% drain" : "down", NOW);
	slowness_note(&monitor_history(monitor, place)->slowness, 900000, 9);
}

static void prepare(void)
{
	static const char text[] =
		"services: {a: {listen: 'tcp://203.0.113.10:80', check: {via: direct}, agent: {port: 1},"
		" slow_start: 1m, drain_timeout: 1m, backends: [10.0.0.1, 10.0.0.2]}}\n";
	size_t length;

	config = config_from_text(text, strlen(text), 0, &(struct mistakes){0});
	monitor = monitor_create(event_base_new(), PATH, NULL, NULL);
	follow();
	hear(0, OUTCOME_PASSED);
	hear(1, OUTCOME_SILENT);

	char *bytes = file_read(PATH, MAX_FILE_BYTES, &length);

	sow(bytes, length);
	free(bytes);
}

static void check_findings(void)
{
	struct circumstances backends[BACKENDS];
	struct standing standings[BACKENDS];

	for (uint32_t i = 0; i < BACKENDS; i++) {
		const struct finding finding = monitor_finding(monitor, i);
		const struct backend_history *history = monitor_history(monitor, i);

		backends[i] = (struct circumstances){.health = finding.health,
						     .warming_since = history->usable ? history->warming_since : 0,
						     .observed = finding.observed};
		circumstances_heed(&backends[i], &config->services->backends[i], 0);
		check_text(finding.last_failure.cause.text);
		check_text(condition_name(&backends[i]));
		check_text(backend_state_name(history->agent_state));
	}
	weigh_service(config->services, backends, NOW, standings);
	for (uint32_t i = 0; i < BACKENDS; i++)
		assert_in_range(standings[i].weight, 0, USUAL_WEIGHT * MAX_LOAD / 100);
}

static void try(const uint8_t *bytes, size_t size)
{
	health_file_release(&monitor->file);
	put_file(PATH, bytes, size);
	monitor->file = health_file_recall(PATH);
	follow();
	check_findings();
	hear(0, OUTCOME_SILENT);
	hear(1, OUTCOME_PASSED);
	check_findings();
}

const struct fuzzer health_fuzzer = {"health", prepare, try};
