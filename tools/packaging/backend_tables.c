#include "bpf/backend/settings.h"
#include "tools/packaging/tables.h"

json_t *describe_the_rest(void)
{
	return json_pack("{so s{}}", "configuration", describe_section(settings_section()), "words");
}
