/* The page of metrics, in Prometheus's text format. It can have a million lines, so those are put together from
 * prepared labels, without printf. Any thread that may wait can write one. */
#pragma once

#include "control/daemon/control.h"

struct page {
	char *text; /* for free() */
	size_t length, room;
	char name[80]; /* of the family that is being written */
	size_t name_length;
};

/* What a page is written from. */
struct reading {
	struct control *control;
	const struct sight *sight;
	const struct view *view;
	const struct report *report; /* NULL unless the data plane gave one, of this view */
};

struct page page_write(struct control *control);

/* The parts of a page. */
void add_node_metrics(struct page *page, const struct reading *reading);
void add_service_metrics(struct page *page, const struct reading *reading);

/* Starts a family. Its name gets halbach_ in front, and it is a counter if that ends in _total. */
void page_family(struct page *page, const char *name, const char *help);

/* A sample of that family. labels is "", or from make_labels(). */
void page_count(struct page *page, const char *labels, uint64_t value);
void page_real(struct page *page, const char *labels, double value);

/* A family of one sample, without labels. */
void page_single(struct page *page, const char *name, const char *help, double value);

/* Room for a service, a backend and one more such name, with every byte escaped. */
struct labels {
	char text[2048];
};

/* Sets labels to those before, and then one more with any text as its value. Returns their text. */
const char *make_labels(struct labels *labels, const char *before, const char *name, const char *value);
