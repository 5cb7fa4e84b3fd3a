#include "os/pages.h"

#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "os/linux/cgroup.h"

/* Huge pages save most faults and TLB misses. Only whole ones are asked for, so the resident size
 * does not round up. */
void *tw_os_pages_allocate(size_t size) {
  size_t slack = size >= TW_OS_HUGE_PAGE ? TW_OS_HUGE_PAGE : 0;
  char *start =
      mmap(NULL, size + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) return NULL;
  if (!slack) return start;
  size_t head = -(uintptr_t)start % TW_OS_HUGE_PAGE;
  if (head) munmap(start, head);
  munmap(start + head + size, slack - head);
#ifdef MADV_HUGEPAGE
  madvise(start + head, size, MADV_HUGEPAGE);
#endif
  return start + head;
}

void tw_os_pages_free(void *pages, size_t size) { munmap(pages, size); }

void *tw_os_aligned_allocate(size_t size, size_t alignment) {
  void *block;
  return posix_memalign(&block, alignment, size) == 0 ? block : NULL;
}

void tw_os_aligned_free(void *block) { free(block); }

size_t tw_os_memory_limit(void) {
  long pages = sysconf(_SC_PHYS_PAGES);
  uint64_t limit = pages > 0 ? (uint64_t)pages * (uint64_t)sysconf(_SC_PAGESIZE) : UINT64_MAX;
#if defined(__linux__)
  uint64_t allowed = tw_cgroup_memory_limit();
  if (allowed < limit) limit = allowed;
#endif
  return limit < SIZE_MAX ? (size_t)limit : SIZE_MAX;
}
