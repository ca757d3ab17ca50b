#include "control/config/file.h"

#include "control/memory.h"

#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char *file_read(const char *path, size_t most, size_t *length)
{
	FILE *file = fopen(path, "re");

	if (!file)
		return NULL;

	/* Only the pages that are filled cost memory, so a pipe needs no growing buffer. */
	char *text = reallocate(NULL, most + 1, 1);

	*length = fread(text, 1, most + 1, file);

	const int error = ferror(file) ? errno : *length > most ? EFBIG : 0;

	fclose(file);
	if (error) {
		free(text);
		errno = error;
		return NULL;
	}
	text[*length] = '\0';
	return reallocate(text, *length + 1, 1);
}

char *path_beside(const char *file, const char *path)
{
	if (*path == '/')
		return copy_text(path);

	/* One folder must get one name, however the file was named, as paths are compared. */
	char *copy = copy_text(file);
	const char *folder = dirname(copy);
	char *real = realpath(folder, NULL);
	char *whole = format_text("%s/%s", real ? real : folder, path + (strncmp(path, "./", 2) ? 0 : 2));

	free(real);
	free(copy);
	return whole;
}
