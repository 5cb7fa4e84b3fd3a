#include "allocations.h"

#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <stdbool.h>
#include <sys/mman.h>

allocations watched;

/* Defines what stands in for a function, which itself becomes `real_` and its name. */
#define WRAP(result, name, symbol, ...) \
  result real_##name(__VA_ARGS__) __asm__("__real_" symbol); \
  result wrap_##name(__VA_ARGS__) __asm__("__wrap_" symbol); \
  result wrap_##name(__VA_ARGS__)

#ifdef __GLIBC__
#define MMAP "mmap64"
#else
#define MMAP "mmap"
#endif

static bool is_refused(void) {
  watched.requests++;
  if (watched.requests < watched.first_refused || watched.requests > watched.last_refused) {
    return false;
  }
  errno = ENOMEM;
  return true;
}

static void *held(void *block) {
  watched.blocks += block != NULL;
  watched.bytes += block ? malloc_usable_size(block) : 0;
  return block;
}

WRAP(void *, malloc, "malloc", size_t size) {
  return is_refused() ? NULL : held(real_malloc(size));
}

WRAP(void *, calloc, "calloc", size_t count, size_t size) {
  return is_refused() ? NULL : held(real_calloc(count, size));
}

WRAP(int, posix_memalign, "posix_memalign", void **block, size_t alignment, size_t size) {
  int failure = is_refused() ? ENOMEM : real_posix_memalign(block, alignment, size);
  if (!failure) held(*block);
  return failure;
}

WRAP(void, free, "free", void *block) {
  watched.blocks -= block != NULL;
  watched.bytes -= block ? malloc_usable_size(block) : 0;
  real_free(block);
}

WRAP(void *, mmap, MMAP, void *at, size_t size, int access, int flags, int file, off_t offset) {
  void *pages = is_refused() ? MAP_FAILED : real_mmap(at, size, access, flags, file, offset);
  if (pages != MAP_FAILED && !(flags & MAP_FIXED)) watched.bytes += size;
  return pages;
}

#ifdef __GLIBC__
/* Only a compiler's own runtime, such as the one that records coverage, calls this name. */
WRAP(void *, narrow_mmap, "mmap", void *at, size_t size, int access, int flags, int file,
     long offset) {
  return real_narrow_mmap(at, size, access, flags, file, offset);
}
#endif

WRAP(int, munmap, "munmap", void *pages, size_t size) {
  watched.bytes -= size;
  return real_munmap(pages, size);
}

WRAP(int, pthread_create, "pthread_create", pthread_t *thread, const pthread_attr_t *attributes,
     void *(*start)(void *), void *argument) {
  return is_refused() ? EAGAIN : real_pthread_create(thread, attributes, start, argument);
}
