#include "control/cli/compare_page.h"

#include "control/cli/output.h"

#include <string.h>
#include <sys/param.h>

static const char style[] =
	":root{color-scheme:light dark;--main:#3572b0;--extra:#e08a2e;--faint:#8883}\n"
	"body{font:15px/1.45 system-ui,sans-serif;max-width:70em;margin:2em auto;padding:0 1em}\n"
	"h1{overflow-wrap:anywhere}h2{font-size:1.1em;margin:0}p{margin:.2em 0 .7em;opacity:.75}\n"
	"main{display:grid;grid-template-columns:repeat(auto-fit,minmax(min(26em,100%),1fr));gap:2em 3em;margin:2em "
	"0}\n"
	"table{width:100%;border-collapse:collapse}th{width:8em;text-align:left;font-weight:400;white-space:nowrap}\n"
	"td:last-child{width:6.5em;text-align:right;font-variant-numeric:tabular-nums}.used{font-weight:700}\n"
	".bar{display:flex;height:1em;background:var(--faint)}.bar i{background:var(--main)}\n"
	".bar i+i{background:var(--extra)}\n"
	".profiles{display:grid;grid-template-columns:repeat(4,1fr);gap:.6em}figure{margin:0;font-size:.85em}\n"
	"svg{display:block;width:100%;height:5.2em;background:var(--faint)}rect{fill:var(--main)}\n"
	"line{stroke:var(--extra);vector-effect:non-scaling-stroke}\n";

/* A bar for each scheduler: the sum of some fields, of which the base is drawn in one colour and the rest in another.
 */
static const struct chart {
	const char *title, *caption;
	const char *fields[2];
	const char *base; /* NULL for a base of 1, and "" for all */
	double scale;
	int decimals;
	const char *unit;
} charts[] = {
	{"Balance",
	 "The busiest backend's slots against its fair share. Orange is the excess.",
	 {"peak_to_mean"},
	 NULL,
	 1,
	 3,
	 "&times;"},
	{"Removing a backend",
	 "New flows that go elsewhere. Orange need not have moved.",
	 {"moved_on_remove"},
	 "least_on_remove",
	 100,
	 2,
	 "%"},
	{"Adding a backend",
	 "New flows that go elsewhere. Orange need not have moved.",
	 {"moved_on_add"},
	 "least_on_add",
	 100,
	 2,
	 "%"},
	{"Build time",
	 "Processor time for one table. A packet costs the same under all.",
	 {"build_ms"},
	 "",
	 1,
	 2,
	 " ms"},
	{"Memory",
	 "The table. Orange is needed only while it is built.",
	 {"table_bytes", "build_bytes"},
	 "table_bytes",
	 1.0 / 1024,
	 0,
	 " KiB"},
};

static void write_text(FILE *page, const char *text)
{
	for (; *text; text++)
		if (strchr("<>&\"'", *text))
			fprintf(page, "&#%d;", *text);
		else
			fputc(*text, page);
}

static void write_name(FILE *page, const char *tag, const char *name, const json_t *row)
{
	fprintf(page, "<%s%s>", tag, flag_field(row, "in_use") ? " class=\"used\"" : "");
	write_text(page, name);
	fprintf(page, "</%s>", tag);
}

static double value_of(const struct chart *chart, const json_t *row)
{
	return real_field(row, chart->fields[0]) + (chart->fields[1] ? real_field(row, chart->fields[1]) : 0);
}

/* One bar that is far longer than the rest, as modulo's moves are, is cut off so that they can be told apart. */
static double full_scale(const struct chart *chart, json_t *answer)
{
	double most = 0, second = 0;
	const char *name;
	json_t *row;

	json_object_foreach (answer, name, row) {
		second = MAX(second, MIN(most, value_of(chart, row)));
		most = MAX(most, value_of(chart, row));
	}
	return second ? MIN(most, 3 * second) : 1;
}

static void write_chart(FILE *page, const struct chart *chart, json_t *answer)
{
	const double full = full_scale(chart, answer);
	const char *name;
	json_t *row;

	fprintf(page, "<section><h2>%s</h2><p>%s</p><table>\n", chart->title, chart->caption);
	json_object_foreach (answer, name, row) {
		const double value = value_of(chart, row), length = MIN(value, full);
		const double base = MIN(length, !chart->base ? 1 : *chart->base ? real_field(row, chart->base) : value);

		fputs("<tr>", page);
		write_name(page, "th", name, row);
		fprintf(page,
			"<td><div class=\"bar\"><i style=\"width:%.2f%%\"></i><i style=\"width:%.2f%%\"></i></div></td>"
			"<td>%s%.*f%s</td></tr>\n",
			100 * base / full, 100 * (length - base) / full, value > full ? "&raquo; " : "",
			chart->decimals, value * chart->scale, chart->unit);
	}
	fputs("</table></section>\n", page);
}

/* How far above and below the fair share the profiles reach, in whole tenths, so that small spreads can be seen. */
static double profile_reach(json_t *answer)
{
	double furthest = 0;
	const char *name;
	json_t *row;

	json_object_foreach (answer, name, row)
		furthest =
			MAX(furthest, MAX(real_field(row, "peak_to_mean") - 1, 1 - real_field(row, "least_to_mean")));
	return MIN((int)(10 * furthest) + 1, 10) / 10.0;
}

static void write_profiles(FILE *page, json_t *answer)
{
	const double reach = profile_reach(answer);
	const char *name;
	json_t *row, *ratio;
	size_t index;

	fprintf(page,
		"<section><h2>Spread</h2><p>Backends from emptiest to fullest. The line is the fair share, and the "
		"edges "
		"are %.0f%% off it.</p><div class=\"profiles\">\n",
		100 * reach);
	json_object_foreach (answer, name, row) {
		const json_t *profile = json_object_get(row, "profile");

		fprintf(page,
			"<figure><svg viewBox=\"0 0 %zu 2\" preserveAspectRatio=\"none\" "
			"shape-rendering=\"crispEdges\">",
			json_array_size(profile));
		json_array_foreach (profile, index, ratio)
			fprintf(page, "<rect x=\"%zu\" y=\"%.3f\" width=\"1\" height=\"2\"/>", index,
				MAX(1 - (json_number_value(ratio) - 1) / reach, 0));
		fprintf(page, "<line y1=\"1\" x2=\"%zu\" y2=\"1\"/></svg>", json_array_size(profile));
		write_name(page, "figcaption", name, row);
		fputs("</figure>\n", page);
	}
	fputs("</div></section>\n", page);
}

void write_comparison_page(FILE *page, const char *service, json_t *answer)
{
	const char *name;
	json_t *row;

	fputs("<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">"
	      "<meta name=\"viewport\" content=\"width=device-width\">\n<title>Schedulers for ",
	      page);
	write_text(page, service);
	fprintf(page, "</title>\n<style>\n%s</style></head><body>\n<h1>Schedulers for ", style);
	write_text(page, service);
	fputs("</h1>\n<p>Measured by <code>halbach compare</code> on this service's backends. The scheduler in use is "
	      "in bold. "
	      "Shorter bars are better, and &raquo; marks one that is cut off.</p>\n<main>\n",
	      page);
	for (size_t i = 0; i < sizeof(charts) / sizeof(*charts); i++) {
		write_chart(page, &charts[i], answer);
		if (!i)
			write_profiles(page, answer);
	}
	fputs("</main>\n", page);
	json_object_foreach (answer, name, row) {
		if (!*text_field(row, "note"))
			continue;
		fputs("<p>", page);
		write_name(page, "b", name, row);
		fputs(": ", page);
		write_text(page, text_field(row, "note"));
		fputs(".</p>\n", page);
	}
	fputs("</body></html>\n", page);
}
