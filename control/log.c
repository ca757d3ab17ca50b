#include "control/log.h"

#include <err.h>
#include <stdarg.h>
#include <stdio.h>

void log_line(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	flockfile(stderr);
	vwarnx(format, arguments);
	funlockfile(stderr);
	va_end(arguments);
}
