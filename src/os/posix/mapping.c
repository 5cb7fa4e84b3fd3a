#include "os/mapping.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "os/linux/lease.h"
#include "os/posix/descriptors.h"
#include "os/system.h"

/* What the addresses show. The state only ever leaves LEASED. */
enum { LEASED, SNAPSHOT, LOST };

/* A writer waits for at least a second before the system breaks a lease by force, so an answer that
 * is younger than this many nanoseconds still holds. */
#define ASKING_PERIOD ((uint64_t)1 << 27)

struct tw_mapping {
  uint8_t *bytes;
  size_t size;
  atomic_int state;
  atomic_int owner;  /* The process whose thread watches the lease. */
  atomic_int locker; /* The process that is changing the fields below, or 0. */
  /* The time when the lease was last found undisturbed, in `ASKING_PERIOD`s. */
  atomic_uint asked;
  bool has_file;
  tw_file file;
  tw_lease lease;
};

/* A lock that another process holds was inherited through a fork, and is taken over. */
static void lock(tw_mapping *mapping) {
  int self = tw_os_process();
  while (atomic_exchange(&mapping->locker, self) == self) {
    nanosleep(&(struct timespec){.tv_nsec = 200000}, NULL);
  }
}

static void unlock(tw_mapping *mapping) { atomic_store(&mapping->locker, 0); }

/* Replaces the pages in one step, so other threads may go on reading them. A descriptor of -1
 * stands for zeros. */
static bool show(const tw_mapping *mapping, int descriptor) {
  int flags = MAP_PRIVATE | MAP_FIXED | (descriptor < 0 ? MAP_ANONYMOUS : 0);
  return mmap(mapping->bytes, mapping->size, PROT_READ, flags, descriptor, 0) != MAP_FAILED;
}

static void lose(tw_mapping *mapping) {
  atomic_store(&mapping->state, LOST);
  show(mapping, -1);
}

/* The caller still has to make sure that the file did not change first. */
static bool show_snapshot(const tw_mapping *mapping) {
  int snapshot = tw_file_snapshot(&mapping->file);
  if (snapshot < 0) return false;
  bool is_shown = show(mapping, snapshot);
  close(snapshot);
  return is_shown;
}

/* A writer is waiting for the lease, or has waited so long that the system let it in. */
static void make_way(tw_mapping *mapping) {
  if (atomic_load(&mapping->state) != LEASED) return;
  if (!show_snapshot(mapping)) lose(mapping);
  bool kept_writers_out = tw_lease_give_up((int)mapping->file.handle);
  if (atomic_load(&mapping->state) == LOST) return;
  if (kept_writers_out || tw_file_is_unchanged(&mapping->file)) {
    atomic_store(&mapping->state, SNAPSHOT);
  } else {
    lose(mapping);
  }
}

static void on_writer(void *mapping) {
  lock(mapping);
  make_way(mapping);
  unlock(mapping);
}

static void close_file(tw_mapping *mapping) {
  if (mapping->has_file && tw_file_is_open(&mapping->file)) tw_file_close(&mapping->file);
  mapping->has_file = false;
}

tw_mapping *tw_mapping_open(const tw_file *file, const uint8_t **bytes) {
  tw_mapping *mapping = calloc(1, sizeof *mapping);
  if (!mapping) return NULL;
  mapping->file = *file;
  mapping->size = (size_t)file->size;
  mapping->bytes = mmap(NULL, mapping->size, PROT_READ, MAP_PRIVATE, (int)file->handle, 0);
  atomic_init(&mapping->owner, tw_os_process());
  if (mapping->bytes == MAP_FAILED) {
    free(mapping);
    return NULL;
  }
  bool is_leased = tw_lease_take(&mapping->lease, (int)file->handle, on_writer, mapping);
  if ((!is_leased && !show_snapshot(mapping)) || !tw_file_is_unchanged(file)) {
    tw_mapping_close(mapping);
    return NULL;
  }
  mapping->has_file = true;
  if (!is_leased) {
    atomic_store(&mapping->state, SNAPSHOT);
    close_file(mapping);
  }
  *bytes = mapping->bytes;
  return mapping;
}

void tw_mapping_close(tw_mapping *mapping) {
  if (!mapping) return;
  if (atomic_load(&mapping->owner) == tw_os_process()) tw_lease_end(&mapping->lease);
  munmap(mapping->bytes, mapping->size);
  close_file(mapping);
  free(mapping);
}

/* The child of a fork shares its parent's lease, but the parent would save only its own pages from
 * a writer. So the child gets a lease or a snapshot of its own, and then checks that no writer has
 * come before that. */
static void renew(tw_mapping *mapping) {
  tw_file inherited = mapping->file;
  mapping->lease = (tw_lease){0};
  if (!tw_file_is_open(&inherited)) {
    lose(mapping);
    return;
  }
  int own = tw_lease_reopen((int)inherited.handle);
  if (own >= 0) mapping->file.handle = own;
  bool is_leased =
      own >= 0 && show(mapping, own) && tw_lease_take(&mapping->lease, own, on_writer, mapping);
  if ((!is_leased && !show_snapshot(mapping)) ||
      (!tw_lease_is_undisturbed((int)inherited.handle) && !tw_file_is_unchanged(&inherited))) {
    lose(mapping);
    if (is_leased) tw_lease_give_up(own);
  } else if (!is_leased) {
    atomic_store(&mapping->state, SNAPSHOT);
  }
  if (own >= 0) tw_file_close(&inherited);
}

bool tw_mapping_hold(tw_mapping *mapping) {
  if (!mapping || atomic_load(&mapping->state) != LEASED) return !tw_mapping_is_lost(mapping);
  int self = tw_os_process();
  /* The lease is asked too, since a process that was suspended may wake before its watcher. */
  unsigned now = (unsigned)(tw_nanoseconds() / ASKING_PERIOD) + 1;
  bool is_own = atomic_load(&mapping->owner) == self;
  if (is_own && atomic_load(&mapping->asked) == now) return true;
  if (is_own && tw_lease_is_undisturbed((int)mapping->file.handle)) {
    atomic_store(&mapping->asked, now);
    return true;
  }
  lock(mapping);
  if (atomic_load(&mapping->state) == LEASED && atomic_load(&mapping->owner) != self) {
    renew(mapping);
    atomic_store(&mapping->owner, self);
  } else if (!tw_lease_is_undisturbed((int)mapping->file.handle)) {
    make_way(mapping);
  }
  unlock(mapping);
  return !tw_mapping_is_lost(mapping);
}

bool tw_mapping_is_lost(const tw_mapping *mapping) {
  return mapping && atomic_load(&mapping->state) == LOST;
}

/* Pages shared with a neighbour go too, and whoever needs them reads them again. */
void tw_mapping_evict(const tw_mapping *mapping, const void *start, size_t size) {
  if (!mapping) return;
  size_t offset = (uintptr_t)start - (uintptr_t)mapping->bytes;
  if (offset >= mapping->size || size > mapping->size - offset) return;
  size_t slack = offset % (size_t)sysconf(_SC_PAGESIZE);
  madvise(mapping->bytes + offset - slack, size + slack, MADV_DONTNEED);
}
