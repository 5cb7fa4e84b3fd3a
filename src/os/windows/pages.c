#include "os/pages.h"

#include <malloc.h>
#include <stdint.h>
#include <windows.h>

void *tw_os_pages_allocate(size_t size) {
  return VirtualAlloc(NULL, size, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
}

void tw_os_pages_free(void *pages, size_t size) {
  (void)size;
  VirtualFree(pages, 0, MEM_RELEASE);
}

void *tw_os_aligned_allocate(size_t size, size_t alignment) {
  return _aligned_malloc(size, alignment);
}

void tw_os_aligned_free(void *block) { _aligned_free(block); }

/* A job's limit needs no look: Windows refuses an allocation beyond it, and kills nothing. */
size_t tw_os_memory_limit(void) {
  MEMORYSTATUSEX status = {.dwLength = sizeof status};
  if (!GlobalMemoryStatusEx(&status) || status.ullTotalPhys >= SIZE_MAX) return SIZE_MAX;
  return (size_t)status.ullTotalPhys;
}
