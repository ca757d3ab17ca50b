#include "control/state/revision.h"

#include "control/config/canonical.h"
#include "control/memory.h"

#include <stdlib.h>
#include <xxhash.h>

const struct revision *revision_create(struct config *config)
{
	if (!config)
		return NULL;

	struct revision *revision = allocate(1, sizeof(*revision));

	revision->config = config;
	revision->service_digests = allocate(config->service_count, sizeof(*revision->service_digests));
	revision->text = config_text(config, &revision->length, revision->service_digests);
	revision->digest = XXH3_64bits_withSeed(revision->text, revision->length, config->seed);
	return revision;
}

const struct revision *revision_from_text(const char *text, size_t length, uint64_t seed)
{
	struct mistakes mistakes = {0};
	struct config *config = config_from_text(text, length, seed, &mistakes);

	mistakes_free(&mistakes);
	return revision_create(config);
}

const struct revision *revision_on_node(const struct revision *revision, const struct node *node)
{
	struct config mixed = *revision->config;
	size_t length;

	mixed.node = *node;
	/* Its services may prefer the local zone, and would be invalid on a node with none. */
	mixed.node.zone = node->zone ? node->zone : revision->config->node.zone;

	char *text = config_text(&mixed, &length, NULL);
	const struct revision *moved = revision_from_text(text, length, mixed.seed);

	free(text);
	return moved;
}

const char *revision_services(const struct revision *revision)
{
	return strstr(revision->text, "\nservices:") + 1;
}

const struct revision *revision_with_services(const struct revision *revision, const char *services,
					      struct failure *failure)
{
	char *text =
		format_text("%.*s%s", (int)(revision_services(revision) - revision->text), revision->text, services);
	struct mistakes mistakes = {0};
	struct config *config = config_from_text(text, strlen(text), revision->config->seed, &mistakes);

	if (!config)
		failure_set(failure, "this balancer cannot read the services: %s", mistakes.items->cause);
	mistakes_free(&mistakes);
	free(text);
	return revision_create(config);
}

void revision_release(const struct revision *revision)
{
	struct revision *last = shared_let_go(revision);

	if (!last)
		return;
	config_free(last->config);
	free(last->text);
	free(last->service_digests);
	free(last);
}
