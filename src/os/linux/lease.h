/* Linux's read lease on a file. Whoever opens the file for writing, or truncates it, waits until
 * the holder gives the lease up, for 45 seconds at most by default. Other systems grant none. */
#ifndef TW_OS_LINUX_LEASE_H
#define TW_OS_LINUX_LEASE_H

#include <stdatomic.h>

#include "os/threads.h"

/* All zeros is no lease. */
typedef struct tw_lease {
  bool is_watched;
  atomic_bool is_ending;
  int descriptor;
  void (*on_writer)(void *context);
  void *context;
  tw_thread watcher;
} tw_lease;

/* Starts a thread that sleeps until a writer waits, and then calls `on_writer` once. It fails if
 * the file is another user's, is open for writing, or lies on a file system without leases. */
bool tw_lease_take(tw_lease *lease, int descriptor, void (*on_writer)(void *context),
                   void *context);
/* Stops the thread, if there is one, and gives the lease up. */
void tw_lease_end(tw_lease *lease);

/* Whether the lease is held, and no writer has asked for it. */
bool tw_lease_is_undisturbed(int descriptor);
/* Lets writers in. Returns whether the lease had kept them out until now. */
bool tw_lease_give_up(int descriptor);

/* Opens the same file again, for a lease that is not shared with this descriptor. Gives -1 on
 * failure. */
int tw_lease_reopen(int descriptor);

#endif
