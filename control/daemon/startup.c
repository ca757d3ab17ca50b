#include "control/daemon/startup.h"

struct config *startup_config(const char *path)
{
	struct mistakes mistakes = {0};
	struct config *config = config_load(path, &mistakes);

	print_mistakes(path, &mistakes);
	mistakes_free(&mistakes);
	return config;
}
