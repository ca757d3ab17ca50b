#include "dataplane/ports/plain_pool.h"

#include "dataplane/pages.h"

#include <rte_mbuf.h>

enum { HEADER_SIZE = RTE_CACHE_LINE_SIZE, MBUF_SIZE = sizeof(struct rte_mbuf) + RTE_MBUF_DEFAULT_BUF_SIZE };

struct plain_pool {
	struct rte_mempool pool;
	struct rte_pktmbuf_pool_private settings; /* where DPDK looks for them in a pool without caches */
	rte_spinlock_t lock;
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

static int get(struct rte_mempool *pool, void **mbufs, unsigned count)
{
	struct plain_pool *plain = (struct plain_pool *)pool;

	rte_spinlock_lock(&plain->lock);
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
	return ((const struct plain_pool *)pool)->free_count;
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

static size_t pool_size(unsigned count)
{
	return mbufs_offset(count) + (size_t)count * (HEADER_SIZE + MBUF_SIZE);
}

struct rte_mempool *plain_pool_create(unsigned count)
{
	struct plain_pool *plain = pages_allocate(pool_size(count));

	if (!plain)
		return NULL;
	plain->pool.size = plain->pool.populated_size = count;
	plain->pool.header_size = HEADER_SIZE;
	plain->pool.elt_size = MBUF_SIZE;
	plain->pool.private_data_size = sizeof(plain->settings);
	rte_mempool_set_ops_byname(&plain->pool, driver.name, NULL);
	rte_pktmbuf_pool_init(&plain->pool, NULL);
	for (unsigned i = 0; i < count; i++) {
		void *mbuf = (char *)plain + mbufs_offset(count) + (size_t)i * (HEADER_SIZE + MBUF_SIZE) + HEADER_SIZE;

		rte_pktmbuf_init(&plain->pool, NULL, mbuf, i);
		put(&plain->pool, &mbuf, 1);
	}
	return &plain->pool;
}

void plain_pool_free(struct rte_mempool *pool)
{
	if (pool)
		pages_free(pool, pool_size(pool->size));
}
