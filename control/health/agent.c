#include "control/health/agent.h"

#include "control/memory.h"

#include <stdlib.h>
#include <sys/param.h>

/* Steps of 5, so that balancers which ask at different moments mostly hear the same. */
static uint16_t coarse_load(unsigned long percent)
{
	return percent < 10 ? percent : (MIN(percent, MAX_LOAD) + 2) / 5 * 5;
}

static void note_down(struct agent_report *report, const char *word, const char *reason, int64_t now)
{
	char *text = format_text("its agent says %s%s%s", word, *reason ? ": " : "", reason);

	report->last_failure = (struct last_failure){report->down ? report->last_failure.since : now, cause_from(text)};
	report->down = true;
	free(text);
}

static void note_word(struct agent_report *report, const char *word, const char *reason, int64_t now)
{
	static const char *const states[] = {
		[BACKEND_UP] = "ready", [BACKEND_DRAINING] = "drain", [BACKEND_DISABLED] = "maint"};
	const size_t digits = strspn(word, "0123456789");

	if (digits && !strcmp(word + digits, "%")) {
		report->gives_load = true;
		report->load = coarse_load(strtoul(word, NULL, 10));
	} else if (!strcasecmp(word, "up")) {
		report->down = false;
	} else if (!strcasecmp(word, "down") || !strcasecmp(word, "fail") || !strcasecmp(word, "stopped")) {
		note_down(report, word, reason, now);
	}
	for (size_t state = 0; state < sizeof(states) / sizeof(*states); state++)
		if (!strcasecmp(word, states[state]))
			report->state = state;
}

static void note_line(struct agent_report *report, const char *line, int64_t now)
{
	char *copy = copy_text(line), *after = copy, *words = strsep(&after, "#");
	const char *reason = after ? after + strspn(after, " \t") : "";

	for (const char *word; (word = strsep(&words, " \t,"));)
		note_word(report, word, reason, now);
	free(copy);
	if (!is_draining(report->state, !report->gives_load || report->load))
		report->draining_since = 0;
	else if (!report->draining_since)
		report->draining_since = now;
}

bool agent_report_note(struct agent_report *report, const char *line, int64_t now)
{
	const struct agent_report before = *report;

	report->asked = true;
	report->silent_since = line ? 0 : before.silent_since ? before.silent_since : now;
	if (line)
		note_line(report, line, now);
	return !before.asked || report->down != before.down || report->gives_load != before.gives_load ||
	       report->load != before.load || report->state != before.state ||
	       report->silent_since != before.silent_since ||
	       strcmp(report->last_failure.cause.text, before.last_failure.cause.text) != 0;
}
