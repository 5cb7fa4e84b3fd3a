/* Memory from the system. */
#ifndef TW_OS_PAGES_H
#define TW_OS_PAGES_H

#include <stddef.h>

/* This is a multiple of every system's page size. */
#define TW_OS_PAGE_MULTIPLE ((size_t)64 << 10)
/* An allocation of pages may briefly need this much more address space than its size. */
#define TW_OS_HUGE_PAGE ((size_t)2 << 20)

/* Returns zeroed pages, or NULL. The size is a multiple of TW_OS_PAGE_MULTIPLE. */
void *tw_os_pages_allocate(size_t size);
void tw_os_pages_free(void *pages, size_t size);

/* Returns a block of the heap that is not cleared, or NULL. The size is not 0. */
void *tw_os_aligned_allocate(size_t size, size_t alignment);
void tw_os_aligned_free(void *block);

/* Returns the physical memory or, if that is less, what the process's container or job may use. */
size_t tw_os_memory_limit(void);

#endif
