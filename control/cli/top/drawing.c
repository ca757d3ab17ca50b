#include "control/cli/top/drawing.h"

#include "control/memory.h"

#define NCURSES_WIDECHAR 1
#include <curses.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <wchar.h>

enum { LONGEST_TEXT = 1024, GAP = 3 };

static attr_t inks[] = {
	[INK_BAD] = A_BOLD,
	[INK_HEADING] = A_BOLD,
	[INK_CHOSEN] = A_REVERSE,
};

void prepare_inks(void)
{
	static const short colours[] = {[INK_GOOD] = COLOR_GREEN, [INK_WARNING] = COLOR_YELLOW, [INK_BAD] = COLOR_RED};

	if (!*colour(stdout, COLOUR_GOOD) || start_color() == ERR || use_default_colors() == ERR)
		return;
	for (enum ink ink = INK_GOOD; ink <= INK_BAD; ink++)
		if (init_pair((short)ink, colours[ink], -1) == OK)
			inks[ink] |= COLOR_PAIR(ink);
}

int draw_text(int row, int column, int width, enum ink ink, const char *text)
{
	wchar_t wide[LONGEST_TEXT + 1] = {0};
	int count = 0, taken = 0;

	width = MIN(width, COLS - column);
	if (width <= 0 || mbstowcs(wide, text, LONGEST_TEXT) == (size_t)-1)
		return 0;
	for (wchar_t *letter = wide; *letter; letter++)
		*letter = wcwidth(*letter) < 0 ? L'?' : *letter;

	const bool cut = wcswidth(wide, LONGEST_TEXT) > width;

	while (wide[count] && taken + wcwidth(wide[count]) <= width - cut)
		taken += wcwidth(wide[count++]);
	if (cut)
		wide[count++] = L'~';
	attrset(inks[ink]);
	mvaddnwstr(row, column, wide, count);
	return taken + cut;
}

struct short_text bar_text(double fraction, int width)
{
	struct short_text bar = {0};

	width = MAX(0, MIN(width, (int)sizeof(bar.text) - 1));
	memset(bar.text, '.', width);
	memset(bar.text, '#', lround(fmin(fraction, 1) * width));
	return bar;
}

struct short_text scaled(double number)
{
	static const char *const units[] = {"", "k", "M", "G", "T", "P"};
	struct short_text text;
	unsigned unit = 0;

	for (; number >= 999.5 && unit + 1 < sizeof(units) / sizeof(*units); unit++)
		number /= 1000;
	snprintf(text.text, sizeof(text.text), "%.*f%s",
		 unit ? (number < 9.995) + (number < 99.95) : number > 0 && number < 0.95, number, units[unit]);
	return text;
}

struct short_text rate_text(const json_t *object, const char *key, double factor)
{
	return json_object_get(object, key) ? scaled(real_field(object, key) * factor) : (struct short_text){"-"};
}

void paragraph_end(struct paragraph *paragraph)
{
	paragraph->row = MIN(paragraph->row + (paragraph->column > 0), paragraph->last_row + 1);
	paragraph->column = 0;
}

void paragraph_add(struct paragraph *paragraph, enum ink ink, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	char *text = format_arguments(format, arguments);
	va_end(arguments);
	if (paragraph->column + (int)strlen(text) > COLS)
		paragraph_end(paragraph);
	if (paragraph->row <= paragraph->last_row)
		paragraph->column += draw_text(paragraph->row, paragraph->column, COLS, ink, text) + GAP;
	free(text);
}
