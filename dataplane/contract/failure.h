/* Why something could not be done, in words for the operator: the thing, the cause and, where there is one, the cure.
 * A function that can fail takes a failure last, and returns false or NULL once it has filled it in. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>

struct failure {
	char text[1024];
};

__attribute__((format(printf, 2, 3))) static inline void failure_set(struct failure *failure, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(failure->text, sizeof(failure->text), format, arguments);
	va_end(arguments);
}

/* For `return failed(failure, ...)`. A macro, so that analysers see the false. */
#define failed(failure, ...) (failure_set(failure, __VA_ARGS__), false)

/* Puts the name of the thing in front of a cause. Returns false. */
static inline bool failed_in(struct failure *failure, const char *name)
{
	const struct failure cause = *failure;

	return failed(failure, "%.255s: %.760s", name, cause.text);
}
