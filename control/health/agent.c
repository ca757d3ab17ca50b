#include "control/health/agent.h"

#include "control/memory.h"

#include <stdlib.h>
#include <sys/param.h>

/* Steps of 5, so that balancers which ask at different moments mostly hear the same. */
static uint16_t coarse_load(unsigned long percent)
{
	return percent < 10 ? percent : (MIN(percent, MAX_LOAD) + 2) / 5 * 5;
}

static void note_down(struct testimony *testimony, const char *word, const char *reason, int64_t now)
{
	char *text = format_text("its agent says %s%s%s", word, *reason ? ": " : "", reason);

	testimony->setback = (struct setback){testimony->down ? testimony->setback.since : now, cause_from(text)};
	testimony->down = true;
	free(text);
}

static void note_word(struct testimony *testimony, const char *word, const char *reason, int64_t now)
{
	static const char *const states[] = {
		[BACKEND_UP] = "ready", [BACKEND_DRAINING] = "drain", [BACKEND_DISABLED] = "maint"};
	const size_t digits = strspn(word, "0123456789");

	if (digits && !strcmp(word + digits, "%")) {
		testimony->gives_load = true;
		testimony->load = coarse_load(strtoul(word, NULL, 10));
	} else if (!strcasecmp(word, "up")) {
		testimony->down = false;
	} else if (!strcasecmp(word, "down") || !strcasecmp(word, "fail") || !strcasecmp(word, "stopped")) {
		note_down(testimony, word, reason, now);
	}
	for (size_t state = 0; state < sizeof(states) / sizeof(*states); state++)
		if (!strcasecmp(word, states[state]))
			testimony->state = state;
}

static void note_line(struct testimony *testimony, const char *line, int64_t now)
{
	char *copy = copy_text(line), *after = copy, *words = strsep(&after, "#");
	const char *reason = after ? after + strspn(after, " \t") : "";

	for (const char *word; (word = strsep(&words, " \t,"));)
		note_word(testimony, word, reason, now);
	free(copy);
	if (!is_draining(testimony->state, !testimony->gives_load || testimony->load))
		testimony->draining_since = 0;
	else if (!testimony->draining_since)
		testimony->draining_since = now;
}

bool testimony_note(struct testimony *testimony, const char *line, int64_t now)
{
	const struct testimony before = *testimony;

	testimony->asked = true;
	testimony->silent_since = line ? 0 : before.silent_since ? before.silent_since : now;
	if (line)
		note_line(testimony, line, now);
	return !before.asked || testimony->down != before.down || testimony->gives_load != before.gives_load ||
	       testimony->load != before.load || testimony->state != before.state ||
	       testimony->silent_since != before.silent_since ||
	       strcmp(testimony->setback.cause.text, before.setback.cause.text) != 0;
}
