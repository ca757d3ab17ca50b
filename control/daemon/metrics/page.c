#include "control/daemon/metrics/page.h"

#include "control/config/spelling.h"
#include "control/memory.h"

#include <math.h>

enum { LONGEST_VALUE = 32 };

static char *make_room(struct page *page, size_t size)
{
	if (page->length + size > page->room) {
		page->room = 2 * (page->length + size);
		page->text = reallocate(page->text, page->room, 1);
	}
	return page->text + page->length;
}

void page_family(struct page *page, const char *name, const char *help)
{
	const char *last_word = strrchr(name, '_');
	char *end = make_room(page, 3 * sizeof(page->name) + strlen(help));

	page->name_length = snprintf(page->name, sizeof(page->name), "halbach_%s", name);
	page->length += sprintf(end, "# HELP %s %s\n# TYPE %s %s\n", page->name, help, page->name,
				last_word && !strcmp(last_word, "_total") ? "counter" : "gauge");
}

static void add_sample(struct page *page, const char *labels, const char *value, size_t value_size)
{
	const size_t labels_size = strlen(labels);
	char *end = make_room(page, page->name_length + labels_size + value_size + sizeof("{} \n"));

	end = mempcpy(end, page->name, page->name_length);
	if (labels_size) {
		*end++ = '{';
		end = mempcpy(end, labels, labels_size);
		*end++ = '}';
	}
	*end++ = ' ';
	end = mempcpy(end, value, value_size);
	*end++ = '\n';
	page->length = end - page->text;
}

void page_count(struct page *page, const char *labels, uint64_t value)
{
	char digits[NUMBER_ROOM];

	add_sample(page, labels, digits, spell_number(digits, value) - digits);
}

void page_real(struct page *page, const char *labels, double value)
{
	char digits[LONGEST_VALUE];

	if (value >= 0 && value == floor(value))
		page_count(page, labels, (uint64_t)value);
	else
		add_sample(page, labels, digits, snprintf(digits, sizeof(digits), "%.15g", value));
}

void page_single(struct page *page, const char *name, const char *help, double value)
{
	page_family(page, name, help);
	page_real(page, "", value);
}

const char *make_labels(struct labels *labels, const char *before, const char *name, const char *value)
{
	char *end = stpcpy(labels->text, before);

	end = stpcpy(stpcpy(stpcpy(end, *before ? "," : ""), name), "=\"");
	/* The format would have line ends escaped too, but no name holds a control character. */
	for (; *value; *end++ = *value++)
		if (*value == '"' || *value == '\\')
			*end++ = '\\';
	stpcpy(end, "\"");
	return labels->text;
}

struct page page_write(struct control *control)
{
	struct findings findings = builder_inquire(control->builder, (struct inquiry){.count_flows = FLOWS_RECENT});
	const struct reading reading = {control, &findings.sight, control_shown_view(control, &findings.sight),
					findings.sight.live ? findings.report : NULL};
	struct page page = {0};

	add_node_metrics(&page, &reading);
	add_service_metrics(&page, &reading);
	view_release(reading.view);
	findings_free(&findings);
	return page;
}
