#include "control/config/syntax.h"

#include "control/memory.h"

#include <stdlib.h>
#include <sys/param.h>

/* The text up to a byte offset, with a byte for each character whatever the encoding, so that libyaml's marks index
 * it. Only ASCII is kept as it is. */
static char *outline_text(const struct syntax *syntax, size_t end)
{
	const yaml_encoding_t encoding = syntax->parser.encoding;
	const bool wide = encoding == YAML_UTF16LE_ENCODING || encoding == YAML_UTF16BE_ENCODING;
	const bool big_endian = encoding == YAML_UTF16BE_ENCODING;
	const uint8_t *bytes = (const uint8_t *)syntax->text;
	const size_t byte_order_mark = wide ? 2 : end >= 3 && !memcmp(bytes, "\xef\xbb\xbf", 3) ? 3 : 0;
	char *outline = allocate(end + 1, 1);
	size_t length = 0;

	for (size_t i = byte_order_mark; i + wide < end; i += 1 + wide) {
		const unsigned unit = wide ? bytes[i + big_endian] | bytes[i + !big_endian] << 8 : bytes[i];
		const bool continues = wide ? (unit & 0xfc00) == 0xdc00 : (unit & 0xc0) == 0x80;

		if (!continues)
			outline[length++] = unit && unit < 0x80 ? (char)unit : '?';
	}
	return outline;
}

/* The start of the line after the one at line, or NULL. */
static const char *next_line(const char *line)
{
	const char *end = strpbrk(line, "\r\n");

	return end ? end + 1 + !strncmp(end, "\r\n", 2) : NULL;
}

/* libyaml gives only a byte offset for what it cannot decode. */
static void report_encoding(const struct syntax *syntax)
{
	char *outline = outline_text(syntax, MIN(syntax->parser.problem_offset, syntax->length));
	const char *line = outline;
	uint32_t number = 1;

	for (const char *next; (next = next_line(line)); line = next)
		number++;
	report_add(syntax->report, (struct place){number, strlen(line) + 1},
		   "%s; a configuration is plain text in UTF-8", syntax->parser.problem);
	free(outline);
}

/* The line of a mark, for free(), padded so that it reaches the mark's column. */
static char *outline_line(const struct syntax *syntax, yaml_mark_t mark)
{
	char *outline = outline_text(syntax, syntax->length);
	const char *line = outline;

	for (size_t i = 0; line && i < mark.line; i++)
		line = next_line(line);

	char *padded =
		format_text("%-*.*s", (int)mark.column + 1, line ? (int)strcspn(line, "\r\n") : 0, line ? line : "");

	free(outline);
	return padded;
}

static bool is_in_ipv6_address(const char *line, size_t column)
{
	static const char characters[] = "0123456789abcdefABCDEF:./[]";
	const char *start = line + column;
	unsigned colons = 0;

	while (start > line && strchr(characters, start[-1]))
		start--;

	const size_t length = strspn(start, characters);

	for (size_t i = 0; i < length; i++)
		colons += start[i] == ':';
	return colons >= 7 || memmem(start, length, "::", 2);
}

static bool starts_its_line(const struct syntax *syntax, yaml_mark_t mark)
{
	char *line = outline_line(syntax, mark);
	const bool first = strspn(line, " ") == mark.column;

	free(line);
	return first;
}

static void report_grammar(const struct syntax *syntax)
{
	static const char needs_colon[] = "expected 'key: value' or '- item' here, with a space after the : or the -";
	const yaml_parser_t *parser = &syntax->parser;
	const yaml_mark_t mark = parser->problem_mark;
	const struct place place = syntax_place(mark);
	const bool stray_colon = strstr(parser->problem, "mapping values are not allowed");
	/* Text with no quotes runs on into the next line, and libyaml notices only at that line's colon. */
	const bool ran_on =
		stray_colon && syntax->scalar_start.line < mark.line && syntax->scalar_end.line == mark.line;
	char *line = outline_line(syntax, mark);

	if (line[mark.column] == '\t')
		report_add(syntax->report, place, "YAML does not allow a tab here; indent with spaces");
	else if (strstr(parser->problem, "could not find expected ':'"))
		report_add(syntax->report, syntax_place(parser->context_mark), "%s", needs_colon);
	else if (ran_on && starts_its_line(syntax, syntax->scalar_start))
		report_add(syntax->report, syntax_place(syntax->scalar_start), "%s", needs_colon);
	else if (ran_on)
		report_add(syntax->report, (struct place){place.line, strspn(line, " ") + 1},
			   "this key is indented under the single value on line %zu; check the indentation (a backend "
			   "with keys starts as '- address: ...')",
			   syntax->scalar_start.line + 1);
	else if (is_in_ipv6_address(line, mark.column))
		report_add(syntax->report, place,
			   "YAML takes the brackets and colons of this IPv6 address for its own; put the value in "
			   "quotes, as in \"2001:db8::1\" or \"tcp://[2001:db8::1]:80\"");
	else if (stray_colon)
		report_add(syntax->report, place,
			   "a key cannot start here; check the indentation, or put quotes around text with ': ' in it");
	else if (parser->context && parser->context_mark.line != mark.line)
		report_add(syntax->report, place,
			   "not valid YAML: %s %s from line %zu; check the indentation, brackets and quotes",
			   parser->problem, parser->context, parser->context_mark.line + 1);
	else
		report_add(syntax->report, place, "not valid YAML: %s; text with YAML's punctuation needs quotes",
			   parser->problem);
	free(line);
}

/* %TAG directives have no use here, and libyaml takes quadratic time over many of them before it gives any event. */
static bool has_tag_directive(const struct syntax *syntax)
{
	enum { BUILT_IN = 2 };
	const yaml_event_t *event = &syntax->event;

	return syntax->parser.tag_directives.top - syntax->parser.tag_directives.start > BUILT_IN ||
	       (event->type == YAML_DOCUMENT_START_EVENT && event->data.document_start.tag_directives.start);
}

static int feed_parser(void *context, unsigned char *buffer, size_t room, size_t *size)
{
	struct syntax *syntax = context;

	*size = MIN(room, syntax->length - syntax->offset);
	memcpy(buffer, syntax->text + syntax->offset, *size);
	syntax->offset += *size;
	return !has_tag_directive(syntax);
}

void syntax_open(struct syntax *syntax, const char *text, size_t length, struct report *report)
{
	*syntax = (struct syntax){.report = report, .text = text, .length = length};
	if (!yaml_parser_initialize(&syntax->parser))
		abort(); /* out of memory */
	yaml_parser_set_input(&syntax->parser, feed_parser, syntax);
}

void syntax_close(struct syntax *syntax)
{
	yaml_event_delete(&syntax->event);
	yaml_parser_delete(&syntax->parser);
}

bool syntax_next(struct syntax *syntax)
{
	if (syntax->event.type == YAML_SCALAR_EVENT) {
		syntax->scalar_start = syntax->event.start_mark;
		syntax->scalar_end = syntax->event.end_mark;
	}
	yaml_event_delete(&syntax->event);

	const bool parsed = yaml_parser_parse(&syntax->parser, &syntax->event);

	if (has_tag_directive(syntax))
		report_add(syntax->report, (struct place){0}, "%%TAG directives are not supported");
	else if (parsed)
		return true;
	else if (syntax->parser.error == YAML_MEMORY_ERROR)
		report_add(syntax->report, (struct place){0}, "out of memory");
	else if (syntax->parser.error == YAML_READER_ERROR)
		report_encoding(syntax);
	else
		report_grammar(syntax);
	return false;
}
