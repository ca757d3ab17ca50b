/* Reads a whole file, or a pipe, in bounded memory. */
#pragma once

#include <stddef.h>

/* The contents with a NUL after them, for free(). NULL with errno set on failure: EFBIG past most bytes. */
char *file_read(const char *path, size_t most, size_t *length);
