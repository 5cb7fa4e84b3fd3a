/* Threads and locks. Where the system has no threads, starting one fails and locks do nothing. */
#ifndef TW_OS_THREADS_H
#define TW_OS_THREADS_H

#include <stdbool.h>

#if defined(_WIN32) || defined(__wasm__)
/* Windows' own types are each the size of a pointer. */
typedef struct tw_mutex {
  void *word;
} tw_mutex;
typedef struct tw_condition {
  void *word;
} tw_condition;
typedef void *tw_thread_handle;
#else
#include <pthread.h>
typedef pthread_mutex_t tw_mutex;
typedef pthread_cond_t tw_condition;
typedef pthread_t tw_thread_handle;
#endif

#if defined(__wasm__)
#define TW_OS_HAS_THREADS 0
#else
#define TW_OS_HAS_THREADS 1
#endif

typedef struct tw_thread {
  tw_thread_handle handle;
  void (*run)(void *argument);
  void *argument;
} tw_thread;

/* The record must stay where it is until the thread is joined. The thread blocks every signal but
 * those of its own faults, which leaves the rest to the program's threads. */
bool tw_thread_start(tw_thread *thread, void (*run)(void *argument), void *argument);
void tw_thread_join(tw_thread *thread);
void tw_thread_yield(void);

void tw_mutex_init(tw_mutex *mutex);
void tw_mutex_destroy(tw_mutex *mutex);
void tw_mutex_lock(tw_mutex *mutex);
bool tw_mutex_try_lock(tw_mutex *mutex);
void tw_mutex_unlock(tw_mutex *mutex);

void tw_condition_init(tw_condition *condition);
void tw_condition_destroy(tw_condition *condition);
/* It may return without having been woken. */
void tw_condition_wait(tw_condition *condition, tw_mutex *mutex);
void tw_condition_wake_all(tw_condition *condition);

/* Returns a positive number that changes in the child of a fork, which inherits no thread. */
int tw_os_process(void);

#endif
