#include "os/threads.h"

#include <sched.h>
#include <signal.h>
#include <stddef.h>
#include <unistd.h>

/* musl gives a thread 128 KiB by default, and macOS 512. */
#define SMALLEST_STACK ((size_t)1 << 20)

static void *enter(void *record) {
  const tw_thread *thread = record;
  thread->run(thread->argument);
  return NULL;
}

bool tw_thread_start(tw_thread *thread, void (*run)(void *argument), void *argument) {
  /* If a fault's signal is blocked, Linux kills the process without calling its crash reporter. */
  static const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS};
  sigset_t blocked, previous;
  sigfillset(&blocked);
  for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) sigdelset(&blocked, faults[i]);

  pthread_attr_t attributes;
  size_t stack = 0;
  if (pthread_attr_init(&attributes) != 0) return false;
  pthread_attr_getstacksize(&attributes, &stack);
  if (stack < SMALLEST_STACK) pthread_attr_setstacksize(&attributes, SMALLEST_STACK);
#if defined(__APPLE__)
  /* The class decides between fast and efficient cores, so workers take their caller's. */
  pthread_attr_set_qos_class_np(&attributes, qos_class_self(), 0);
#endif
  thread->run = run;
  thread->argument = argument;
  pthread_sigmask(SIG_SETMASK, &blocked, &previous);
  bool started = pthread_create(&thread->handle, &attributes, enter, thread) == 0;
  pthread_sigmask(SIG_SETMASK, &previous, NULL);
  pthread_attr_destroy(&attributes);
  return started;
}

void tw_thread_join(tw_thread *thread) { pthread_join(thread->handle, NULL); }
void tw_thread_yield(void) { sched_yield(); }

void tw_mutex_init(tw_mutex *mutex) { pthread_mutex_init(mutex, NULL); }
void tw_mutex_destroy(tw_mutex *mutex) { pthread_mutex_destroy(mutex); }
void tw_mutex_lock(tw_mutex *mutex) { pthread_mutex_lock(mutex); }
bool tw_mutex_try_lock(tw_mutex *mutex) { return pthread_mutex_trylock(mutex) == 0; }
void tw_mutex_unlock(tw_mutex *mutex) { pthread_mutex_unlock(mutex); }

void tw_condition_init(tw_condition *condition) { pthread_cond_init(condition, NULL); }
void tw_condition_destroy(tw_condition *condition) { pthread_cond_destroy(condition); }
void tw_condition_wake_all(tw_condition *condition) { pthread_cond_broadcast(condition); }

void tw_condition_wait(tw_condition *condition, tw_mutex *mutex) {
  pthread_cond_wait(condition, mutex);
}

int tw_os_process(void) { return (int)getpid(); }
