#include "dataplane/pages.h"

#include <rte_common.h>
#include <rte_memory.h>
#include <sys/mman.h>

void *pages_allocate(size_t size)
{
	const size_t huge = RTE_PGSIZE_2M, whole = RTE_ALIGN_CEIL(size, huge);
	char *mapping = mmap(NULL, whole + huge, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (mapping == MAP_FAILED)
		return NULL;
	/* Only aligned memory can have huge pages. */
	const size_t lead = -(uintptr_t)mapping % huge;
	if (lead)
		munmap(mapping, lead);
	munmap(mapping + lead + whole, huge - lead);
	madvise(mapping + lead, whole, MADV_HUGEPAGE);
	return mapping + lead;
}

void pages_free(void *pages, size_t size)
{
	if (pages)
		munmap(pages, RTE_ALIGN_CEIL(size, (size_t)RTE_PGSIZE_2M));
}
