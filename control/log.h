/* The daemon's log, on standard error. Any thread may write to it, and lines never mix. */
#pragma once

void log_line(const char *format, ...) __attribute__((format(printf, 1, 2)));
