#include "control/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static void *granted(void *memory)
{
	if (memory)
		return memory;
	fputs("halbach: out of memory\n", stderr);
	exit(EXIT_FAILURE);
}

void *allocate(size_t count, size_t size)
{
	return granted(calloc(count ? count : 1, size));
}

void *reallocate(void *items, size_t count, size_t size)
{
	return granted(reallocarray(items, count ? count : 1, size));
}

char *format_text(const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	int length = vasprintf(&text, format, arguments);
	va_end(arguments);
	return granted(length < 0 ? NULL : text);
}
