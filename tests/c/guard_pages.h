/* Memory between two pages that fault when touched. WebAssembly has no such pages. */
#ifndef TW_TESTS_GUARD_PAGES_H
#define TW_TESTS_GUARD_PAGES_H

#include <stdint.h>
#include <stdlib.h>

#define GUARD_BYTES ((size_t)64 << 10)

#if defined(__wasm__)
static inline uint8_t *between_guard_pages(size_t size) { return aligned_alloc(GUARD_BYTES, size); }
static inline void on_fault(void (*handler)(int signal)) { (void)handler; }
#else
#include <signal.h>
#if defined(_WIN32)
#include <windows.h>

static inline uint8_t *between_guard_pages(size_t size) {
  uint8_t *all = VirtualAlloc(NULL, size + 2 * GUARD_BYTES, MEM_RESERVE, PAGE_NOACCESS);
  if (!all || !VirtualAlloc(all + GUARD_BYTES, size, MEM_COMMIT, PAGE_READWRITE)) abort();
  return all + GUARD_BYTES;
}
#else
#include <sys/mman.h>

static inline uint8_t *between_guard_pages(size_t size) {
  uint8_t *all = mmap(NULL, size + 2 * GUARD_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (all == MAP_FAILED || mprotect(all + GUARD_BYTES, size, PROT_READ | PROT_WRITE)) abort();
  return all + GUARD_BYTES;
}
#endif

static inline void on_fault(void (*handler)(int signal)) {
  signal(SIGSEGV, handler);
  signal(SIGILL, handler);
#if defined(SIGBUS)
  signal(SIGBUS, handler);
#endif
}
#endif

#endif
