#define _GNU_SOURCE
#include "os/linux/lease.h"

#if defined(__linux__)
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The system announces a writer with a signal. It is sent to the watcher alone, which blocks it and
 * waits for it, so no handler is needed. One that comes before the watcher has started goes to the
 * process, which ignores this signal by default. */
#define NOTICE SIGURG

bool tw_lease_is_undisturbed(int descriptor) { return fcntl(descriptor, F_GETLEASE) == F_RDLCK; }

bool tw_lease_give_up(int descriptor) { return fcntl(descriptor, F_SETLEASE, F_UNLCK) == 0; }

static void watch(void *argument) {
  tw_lease *lease = argument;
  struct f_owner_ex self = {F_OWNER_TID, (pid_t)syscall(SYS_gettid)};
  bool is_listening = fcntl(lease->descriptor, F_SETOWN_EX, &self) == 0;
  sigset_t notice;
  sigemptyset(&notice);
  sigaddset(&notice, NOTICE);
  while (!atomic_load(&lease->is_ending)) {
    if (!is_listening || !tw_lease_is_undisturbed(lease->descriptor)) {
      lease->on_writer(lease->context);
      return;
    }
    int received;
    sigwait(&notice, &received);
  }
}

bool tw_lease_take(tw_lease *lease, int descriptor, void (*on_writer)(void *context),
                   void *context) {
  *lease = (tw_lease){.descriptor = descriptor, .on_writer = on_writer, .context = context};
  if (fcntl(descriptor, F_SETSIG, NOTICE) != 0 || fcntl(descriptor, F_SETLEASE, F_RDLCK) != 0) {
    return false;
  }
  lease->is_watched = tw_thread_start(&lease->watcher, watch, lease);
  if (!lease->is_watched) tw_lease_give_up(descriptor);
  return lease->is_watched;
}

/* Closing the descriptor would not do, since the child of a fork may share it. */
void tw_lease_end(tw_lease *lease) {
  if (!lease->is_watched) return;
  atomic_store(&lease->is_ending, true);
  pthread_kill(lease->watcher.handle, NOTICE);
  tw_thread_join(&lease->watcher);
  tw_lease_give_up(lease->descriptor);
}

int tw_lease_reopen(int descriptor) {
  char path[32];
  snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
  return open(path, O_RDONLY | O_CLOEXEC);
}

#else
bool tw_lease_take(tw_lease *lease, int descriptor, void (*on_writer)(void *context),
                   void *context) {
  (void)lease, (void)descriptor, (void)on_writer, (void)context;
  return false;
}

void tw_lease_end(tw_lease *lease) { (void)lease; }
bool tw_lease_is_undisturbed(int descriptor) { return (void)descriptor, false; }
bool tw_lease_give_up(int descriptor) { return (void)descriptor, false; }
int tw_lease_reopen(int descriptor) { return (void)descriptor, -1; }
#endif
