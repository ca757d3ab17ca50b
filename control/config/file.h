/* Reads a whole file, or a pipe, in bounded memory, and finds what a file refers to. */
#pragma once

#include <stddef.h>

/* The contents with a NUL after them, for free(). NULL with errno set on failure: EFBIG past most bytes. */
char *file_read(const char *path, size_t most, size_t *length);

/* The absolute form of a path that, if it is relative, starts in the folder of file. For free(). */
char *path_beside(const char *file, const char *path);
