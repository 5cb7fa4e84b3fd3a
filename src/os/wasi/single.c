/* WebAssembly has one thread and one heap, and can neither map files nor load libraries. Reading
 * files, the clock and the environment are POSIX's. */
#include <stdlib.h>
#include <string.h>

#include "os/mapping.h"
#include "os/pages.h"
#include "os/threads.h"

bool tw_thread_start(tw_thread *thread, void (*run)(void *argument), void *argument) {
  (void)thread, (void)run, (void)argument;
  return false;
}

void tw_thread_join(tw_thread *thread) { (void)thread; }
void tw_thread_yield(void) {}

void tw_mutex_init(tw_mutex *mutex) { (void)mutex; }
void tw_mutex_destroy(tw_mutex *mutex) { (void)mutex; }
void tw_mutex_lock(tw_mutex *mutex) { (void)mutex; }
bool tw_mutex_try_lock(tw_mutex *mutex) { return (void)mutex, true; }
void tw_mutex_unlock(tw_mutex *mutex) { (void)mutex; }

void tw_condition_init(tw_condition *condition) { (void)condition; }
void tw_condition_destroy(tw_condition *condition) { (void)condition; }
void tw_condition_wait(tw_condition *condition, tw_mutex *mutex) { (void)condition, (void)mutex; }
void tw_condition_wake_all(tw_condition *condition) { (void)condition; }

int tw_os_process(void) { return 1; }

void *tw_os_aligned_allocate(size_t size, size_t alignment) {
  void *block;
  return posix_memalign(&block, alignment, size) == 0 ? block : NULL;
}

void tw_os_aligned_free(void *block) { free(block); }

void *tw_os_pages_allocate(size_t size) {
  void *pages = tw_os_aligned_allocate(size, 4096);
  return pages ? memset(pages, 0, size) : NULL;
}

void tw_os_pages_free(void *pages, size_t size) { (void)size, free(pages); }

/* The host refuses to grow the heap beyond what it can spare. */
size_t tw_os_memory_limit(void) { return SIZE_MAX; }

tw_mapping *tw_mapping_open(const tw_file *file, const uint8_t **bytes) {
  (void)file, (void)bytes;
  return NULL;
}

void tw_mapping_close(tw_mapping *mapping) { (void)mapping; }
bool tw_mapping_hold(tw_mapping *mapping) { return (void)mapping, true; }
bool tw_mapping_is_lost(const tw_mapping *mapping) { return (void)mapping, false; }

void tw_mapping_evict(const tw_mapping *mapping, const void *start, size_t size) {
  (void)mapping, (void)start, (void)size;
}

bool tw_file_replace(const char *path, const void *contents, size_t size) {
  (void)path, (void)contents, (void)size;
  return false;
}

void *tw_os_library_open(const char *name, tw_os_failure *failure) {
  (void)name;
  tw_os_fail(failure, "WebAssembly cannot load libraries");
  return NULL;
}

void *tw_os_library_symbol(void *library, const char *name) {
  (void)library, (void)name;
  return NULL;
}
