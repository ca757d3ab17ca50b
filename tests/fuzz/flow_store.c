/* The files that the last data plane left: the start of the registry, and then the buckets of each set of tables. The
 * next one must forward with them. */
#include "tests/fuzz/engines.h"

#define PREFIX SCRATCH "store"

enum { REGISTRY_BYTES = 1024, FLOWS = 20, SETS = 4 };

static void read_start(const char *path, uint8_t *bytes, size_t size)
{
	const int file = open(path, O_RDONLY);

	assert_int_equal(read(file, bytes, size), size);
	close(file);
}

static struct store_request request_for(uint64_t spreading)
{
	return (struct store_request){PREFIX, spreading, 1, FLOWS};
}

/* The registry writes its two numberings in turn, and after two commits the one near its start counts. */
static void prepare(void)
{
	uint8_t seed[REGISTRY_BYTES + FLOWS * BYTES_PER_FLOW];

	for (uint64_t spreading = 0; spreading < 2; spreading++) {
		const struct store_request request = request_for(spreading);
		struct rig rig = rig_open(&request);

		rig_commit(&rig, sample_config(0));
		rig_commit(&rig, sample_config(1));
		random_restart();
		exercise(&rig);
		read_start(PREFIX ".registry", seed, REGISTRY_BYTES);
		read_start(PREFIX ".flows.1", seed + REGISTRY_BYTES, sizeof(seed) - REGISTRY_BYTES);
		sow(seed, sizeof(seed));
		rig_free(&rig);
		unlink(PREFIX ".registry");
	}
}

static void try(const uint8_t *bytes, size_t size)
{
	const struct store_request request = request_for(0);
	const size_t head = RTE_MIN(size, (size_t)REGISTRY_BYTES);
	char path[] = PREFIX ".flows.0";

	put_file(PREFIX ".registry", bytes, head);
	for (unsigned i = 0; i < SETS; i++, path[sizeof(path) - 2]++)
		put_file(path, bytes + head, size - head);

	struct rig rig = rig_open(&request);

	rig_commit(&rig, sample_config(1));
	exercise(&rig);
	rig_free(&rig);
}

const struct fuzzer flow_store_fuzzer = {"flow-store", prepare, try};
