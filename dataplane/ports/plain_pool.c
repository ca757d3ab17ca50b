#include "dataplane/ports/plain_pool.h"

#include "dataplane/pages.h"

#include <rte_mbuf.h>

struct plain_pool {
	struct rte_mempool pool;
	struct rte_pktmbuf_pool_private settings; /* where DPDK looks for them in a pool without caches */
	rte_spinlock_t lock;
	char *mbufs;
	unsigned free_count;
	void *free[];
};

static int put(struct rte_mempool *pool, void *const *mbufs, unsigned count)
{
	struct plain_pool *plain = (struct plain_pool *)pool;

	rte_spinlock_lock(&plain->lock);
	memcpy(plain->free + plain->free_count, mbufs, count * sizeof(*mbufs));
	plain->free_count += count;
	rte_spinlock_unlock(&plain->lock);
	return 0;
}

static size_t mbuf_stride(const struct rte_mempool *pool)
{
	return pool->header_size + pool->elt_size;
}

static int get(struct rte_mempool *pool, void **mbufs, unsigned count)
{
	struct plain_pool *plain = (struct plain_pool *)pool;

	rte_spinlock_lock(&plain->lock);
	for (; plain->free_count < count && pool->populated_size < pool->size; pool->populated_size++) {
		void *mbuf = plain->mbufs + pool->populated_size * mbuf_stride(pool) + pool->header_size;

		rte_pktmbuf_init(pool, NULL, mbuf, pool->populated_size);
		plain->free[plain->free_count++] = mbuf;
	}
	const bool enough = count <= plain->free_count;
	if (enough) {
		plain->free_count -= count;
		memcpy(mbufs, plain->free + plain->free_count, count * sizeof(*mbufs));
	}
	rte_spinlock_unlock(&plain->lock);
	return enough ? 0 : -ENOBUFS;
}

static unsigned count_free(const struct rte_mempool *pool)
{
	return ((const struct plain_pool *)pool)->free_count + pool->size - pool->populated_size;
}

static int set_up(struct rte_mempool *pool __rte_unused)
{
	return 0;
}

static const struct rte_mempool_ops driver = {
	.name = "halbach_plain", .alloc = set_up, .enqueue = put, .dequeue = get, .get_count = count_free};

RTE_MEMPOOL_REGISTER_OPS(driver)

static size_t mbufs_offset(unsigned count)
{
	return RTE_CACHE_LINE_ROUNDUP(sizeof(struct plain_pool) + count * sizeof(void *));
}

struct rte_mempool *plain_pool_create(unsigned count, unsigned private_size)
{
	struct rte_pktmbuf_pool_private settings = {RTE_MBUF_DEFAULT_BUF_SIZE, RTE_CACHE_LINE_ROUNDUP(private_size)};
	const struct rte_mempool pool = {
		.size = count,
		.header_size = RTE_CACHE_LINE_SIZE,
		.elt_size = sizeof(struct rte_mbuf) + settings.mbuf_priv_size + settings.mbuf_data_room_size,
		.private_data_size = sizeof(settings),
	};
	struct plain_pool *plain = pages_allocate(mbufs_offset(count) + count * mbuf_stride(&pool));

	if (!plain)
		return NULL;
	plain->pool = pool;
	plain->mbufs = (char *)plain + mbufs_offset(count);
	rte_mempool_set_ops_byname(&plain->pool, driver.name, NULL);
	rte_pktmbuf_pool_init(&plain->pool, &settings);
	return &plain->pool;
}

void plain_pool_free(struct rte_mempool *pool)
{
	if (pool)
		pages_free(pool, mbufs_offset(pool->size) + pool->size * mbuf_stride(pool));
}
