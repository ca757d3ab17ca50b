#include "control/cli/output.h"

#include "control/config/array.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <wchar.h>

enum { BAR_WIDTH = 24, MAX_COLUMNS = 16 };

bool is_terminal(FILE *stream)
{
	const char *terminal = getenv("TERM");

	return isatty(fileno(stream)) && !(terminal && !strcmp(terminal, "dumb"));
}

const char *colour(FILE *stream, enum colour colour)
{
	static const char *const sequences[] = {"\033[0m", "\033[1m", "\033[32m", "\033[1;31m"};
	const char *unwanted = getenv("NO_COLOR");

	return is_terminal(stream) && !(unwanted && *unwanted) ? sequences[colour] : "";
}

struct short_text with_commas(uint64_t number)
{
	struct short_text text = {0};

	if (number >= 1000)
		text = with_commas(number / 1000);
	sprintf(text.text + strlen(text.text), number >= 1000 ? ",%03u" : "%u", (unsigned)(number % 1000));
	return text;
}

struct short_text counted(uint64_t number, const char *noun)
{
	struct short_text text;

	snprintf(text.text, sizeof(text.text), "%.30s %s%s", with_commas(number).text, noun, number == 1 ? "" : "s");
	return text;
}

struct short_text share_bar(uint64_t part, uint64_t whole, uint64_t most)
{
	struct short_text text = {0};
	const int length = sprintf(text.text, "%6.2f%%", whole ? 100.0 * (double)part / (double)whole : 0);
	const size_t bar = most ? (part * BAR_WIDTH + most / 2) / most : 0;

	if (bar) {
		text.text[length] = ' ';
		memset(text.text + length + 1, '#', bar);
	}
	return text;
}

struct grid grid_start(const char *const *headings)
{
	struct grid grid = {.headings = headings};

	for (; headings[grid.column_count]; grid.column_count++)
		grid_add(&grid, "%s", headings[grid.column_count] + (*headings[grid.column_count] == '>'));
	return grid;
}

void grid_add(struct grid *grid, const char *format, ...)
{
	va_list arguments;

	grid->cells = array_grow(grid->cells, grid->cell_count, sizeof(*grid->cells));
	va_start(arguments, format);
	grid->cells[grid->cell_count++] = format_arguments(format, arguments);
	va_end(arguments);
}

static int text_width(const char *text)
{
	const char *rest = text;

	while (*rest && isascii(*rest))
		rest++;
	if (!*rest)
		return (int)(rest - text);

	wchar_t wide[1024];
	const size_t length = mbstowcs(wide, text, sizeof(wide) / sizeof(*wide));
	const int width = length == (size_t)-1 ? -1 : wcswidth(wide, length);

	return width < 0 ? (int)strlen(text) : width;
}

void grid_print(struct grid *grid, FILE *stream, int indent)
{
	int widths[MAX_COLUMNS] = {0};

	for (size_t i = 0; i < grid->cell_count; i++) {
		const int width = text_width(grid->cells[i]);

		if (width > widths[i % grid->column_count])
			widths[i % grid->column_count] = width;
	}
	for (size_t row = 0; row < grid->cell_count; row += grid->column_count) {
		/* Spaces are owed until some text follows them, so that no line ends in any. */
		int owed = indent;

		for (unsigned column = 0; column < grid->column_count; column++) {
			char *cell = grid->cells[row + column];
			const int padding = widths[column] - text_width(cell);
			const int before = *grid->headings[column] == '>' ? padding : 0;

			if (*cell)
				fprintf(stream, "%*s%s", owed + before, "", cell);
			owed = *cell ? padding - before + 2 : owed + padding + 2;
			free(cell);
		}
		fputc('\n', stream);
	}
	free(grid->cells);
}

void print_json(json_t *document)
{
	json_dumpf(document, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(6));
	putchar('\n');
	json_decref(document);
}

uint64_t greatest_field(json_t *objects, const char *key)
{
	uint64_t greatest = 0;
	const char *name;
	json_t *object;

	json_object_foreach (objects, name, object)
		if (number_field(object, key) > greatest)
			greatest = number_field(object, key);
	return greatest;
}

static int by_version(const void *a, const void *b)
{
	return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

const char **keys_in_order(json_t *object)
{
	const char **keys = allocate(json_object_size(object) + 1, sizeof(*keys));
	size_t count = 0;

	for (void *member = json_object_iter(object); member; member = json_object_iter_next(object, member))
		keys[count++] = json_object_iter_key(member);
	qsort(keys, count, sizeof(*keys), by_version);
	return keys;
}
