#include "control/cli/top/header.h"

#include "control/cli/top/drawing.h"

#include <math.h>

enum { MOST_HOT_SLOTS = 3, FEW_WORKERS = 8 };

static void add_state(struct paragraph *paragraph, const json_t *sample)
{
	const json_t *table = json_object_get(sample, "flow_table");

	paragraph_add(paragraph, INK_HEADING, "Halbach");
	if (!flag_field(sample, "ready"))
		paragraph_add(paragraph, INK_BAD, "not ready: %s", text_field(sample, "reason"));
	else if (!flag_field(sample, "serve"))
		paragraph_add(paragraph, INK_WARNING, "ready, but serve is off");
	else
		paragraph_add(paragraph, INK_GOOD, "ready");
	paragraph_add(paragraph, INK_PLAIN, "generation %lu", number_field(sample, "generation"));
	paragraph_add(paragraph, INK_PLAIN, "flows %s of %s", scaled(real_field(table, "tracked")).text,
		      scaled(real_field(table, "capacity")).text);
}

static void add_verdicts(struct paragraph *paragraph, const json_t *sample)
{
	paragraph_add(paragraph, INK_PLAIN, "Packets/s %5s", rate_text(sample, "received_per_second", 1).text);
	paragraph_add(paragraph, INK_PLAIN, "forwarded %5s", rate_text(sample, "forwarded_per_second", 1).text);
	paragraph_add(paragraph, INK_PLAIN, "replied %s", rate_text(sample, "replied_per_second", 1).text);
	paragraph_add(paragraph, INK_PLAIN, "passed %s", rate_text(sample, "passed_per_second", 1).text);
}

static void add_drops(struct paragraph *paragraph, const json_t *sample)
{
	const char *reason;
	json_t *rate;

	paragraph_add(paragraph, INK_PLAIN, "Drops/s   %5s", rate_text(sample, "dropped_per_second", 1).text);
	json_object_foreach (json_object_get(sample, "drops_per_second"), reason, rate)
		if (json_real_value(rate) > 0)
			paragraph_add(paragraph, INK_BAD, "%s %s", reason, scaled(json_real_value(rate)).text);
}

static void add_ports(struct paragraph *paragraph, const json_t *sample)
{
	json_t *port;
	size_t index;

	json_array_foreach (json_object_get(sample, "ports"), index, port) {
		if (flag_field(port, "up"))
			paragraph_add(paragraph, INK_PLAIN, "Port %s: bit/s in %5s out %5s", text_field(port, "name"),
				      rate_text(port, "received_bytes_per_second", 8).text,
				      rate_text(port, "sent_bytes_per_second", 8).text);
		else
			paragraph_add(paragraph, INK_BAD, "Port %s: no link", text_field(port, "name"));
	}
}

static void add_workers(struct paragraph *paragraph, const json_t *sample)
{
	const json_t *workers = json_object_get(sample, "workers");
	json_t *worker;
	size_t index;

	json_array_foreach (workers, index, worker) {
		/* A round that the kernel interrupts is counted at its end, so an interval can get more than its due.
		 */
		const double load = fmin(real_field(worker, "busy_seconds_per_second"), 1);
		const enum ink ink = load >= 0.9 ? INK_BAD : load >= 0.7 ? INK_WARNING : INK_PLAIN;

		if (json_array_size(workers) <= FEW_WORKERS)
			paragraph_add(paragraph, ink, "Worker %zu %s %3.0f%%", index, bar_text(load, 10).text,
				      100 * load);
		else
			paragraph_add(paragraph, ink, "w%-2zu%3.0f%%", index, 100 * load);
	}
}

static void add_hot_slots(struct paragraph *paragraph, const json_t *sample)
{
	json_t *service, *slot;
	unsigned count = 0;
	const char *name;
	size_t index;

	json_object_foreach (json_object_get(sample, "services"), name, service) {
		json_array_foreach (json_object_get(service, "hot_slots"), index, slot)
			if (count++ < MOST_HOT_SLOTS)
				paragraph_add(paragraph, INK_WARNING,
					      "Hot: %s slot %lu of %s, %.0f%% of new flows, client %s", name,
					      number_field(slot, "slot"), text_field(slot, "backend"),
					      100 * real_field(slot, "share"), text_field(slot, "client"));
	}
	if (count > MOST_HOT_SLOTS)
		paragraph_add(paragraph, INK_WARNING, "and %u more", count - MOST_HOT_SLOTS);
}

int draw_header(json_t *sample, int most_rows)
{
	static void (*const parts[])(struct paragraph *, const json_t *) = {add_state,	 add_verdicts, add_drops,
									    add_workers, add_ports,    add_hot_slots};
	struct paragraph paragraph = {.last_row = most_rows - 1};

	for (size_t i = 0; i < sizeof(parts) / sizeof(*parts); i++) {
		parts[i](&paragraph, sample);
		paragraph_end(&paragraph);
	}
	return paragraph.row;
}
