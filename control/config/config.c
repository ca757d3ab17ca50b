#include "control/config/config.h"

#include "control/config/canonical.h"
#include "control/config/file.h"
#include "control/config/sections/sections.h"
#include "control/memory.h"

#include <errno.h>
#include <stdlib.h>

static void read_root(struct reader reader, const struct value *root)
{
	struct given given;

	if (root->kind == VALUE_NULL)
		report_add(reader.report, (struct place){1, 1},
			   "the configuration is empty; 'halbach init' prints one to start from");
	else
		read_mapping(&reader, &top_section, root, reader.config, &given);
	registry_free(&reader.listens);
	free(reader.hash_key);
}

static struct config *refuse_file(int error, struct mistakes *mistakes)
{
	struct report report = {0};

	if (error == EFBIG)
		report_add(&report, (struct place){0}, "the file is over the limit of %d MiB", MAX_FILE_MEBIBYTES);
	else
		report_add(&report, (struct place){0}, "cannot read the file: %s", strerror(error));
	report_finish(&report, mistakes);
	return NULL;
}

enum source { WHOLE_FILE, KEYLESS_FILE, CANONICAL_TEXT };

static struct config *parse(const char *path, const char *text, size_t length, enum source source,
			    struct mistakes *mistakes)
{
	const unsigned times = source == CANONICAL_TEXT ? CANONICAL_GROWTH : 1;

	if (length > (size_t)times * MAX_FILE_BYTES)
		return refuse_file(EFBIG, mistakes);

	struct config *config = allocate(1, sizeof(*config));
	struct report report = {0};
	struct document document;

	if (document_parse_larger(&document, text, length, times, &report))
		read_root((struct reader){path, &report, config, .hash_key_is_optional = source != WHOLE_FILE,
					  .services_only = source == KEYLESS_FILE},
			  &document.root);
	document_free(&document);
	if (report.found.count) {
		config_free(config);
		config = NULL;
	}
	report_finish(&report, mistakes);
	return config;
}

struct config *config_parse(const char *path, const char *text, size_t length, struct mistakes *mistakes)
{
	return parse(path, text, length, WHOLE_FILE, mistakes);
}

struct config *config_parse_keyless(const char *path, const char *text, size_t length, struct mistakes *mistakes)
{
	return parse(path, text, length, KEYLESS_FILE, mistakes);
}

struct config *config_from_text(const char *text, size_t length, uint64_t seed, struct mistakes *mistakes)
{
	struct config *config = parse("/", text, length, CANONICAL_TEXT, mistakes);

	if (config)
		config->seed = seed;
	return config;
}

struct config *config_load_by(config_parser *parser, const char *path, struct mistakes *mistakes)
{
	size_t length;
	char *text = file_read(path, MAX_FILE_BYTES, &length);

	if (!text)
		return refuse_file(errno, mistakes);

	struct config *config = parser(path, text, length, mistakes);

	free(text);
	return config;
}

struct config *config_load(const char *path, struct mistakes *mistakes)
{
	return config_load_by(config_parse, path, mistakes);
}

void config_free(struct config *config)
{
	if (!config)
		return;
	for (uint32_t i = 0; i < config->service_count; i++)
		service_free(&config->services[i]);
	free(config->hash_key_file);
	node_free(&config->node);
	free(config->services);
	free(config);
}
