#include "os/threads.h"

#include <process.h>
#include <windows.h>

_Static_assert(sizeof(tw_mutex) == sizeof(SRWLOCK), "a mutex is a slim lock");
_Static_assert(sizeof(tw_condition) == sizeof(CONDITION_VARIABLE), "and so for a condition");

static unsigned __stdcall enter(void *record) {
  const tw_thread *thread = record;
  thread->run(thread->argument);
  return 0;
}

bool tw_thread_start(tw_thread *thread, void (*run)(void *argument), void *argument) {
  thread->run = run;
  thread->argument = argument;
  thread->handle = (HANDLE)_beginthreadex(NULL, 0, enter, thread, 0, NULL);
  return thread->handle != NULL;
}

void tw_thread_join(tw_thread *thread) {
  WaitForSingleObject(thread->handle, INFINITE);
  CloseHandle(thread->handle);
}

void tw_thread_yield(void) { SwitchToThread(); }

void tw_mutex_init(tw_mutex *mutex) { InitializeSRWLock((SRWLOCK *)mutex); }
void tw_mutex_destroy(tw_mutex *mutex) { (void)mutex; }
void tw_mutex_lock(tw_mutex *mutex) { AcquireSRWLockExclusive((SRWLOCK *)mutex); }
bool tw_mutex_try_lock(tw_mutex *mutex) { return TryAcquireSRWLockExclusive((SRWLOCK *)mutex); }
void tw_mutex_unlock(tw_mutex *mutex) { ReleaseSRWLockExclusive((SRWLOCK *)mutex); }

void tw_condition_init(tw_condition *condition) {
  InitializeConditionVariable((CONDITION_VARIABLE *)condition);
}

void tw_condition_destroy(tw_condition *condition) { (void)condition; }

void tw_condition_wait(tw_condition *condition, tw_mutex *mutex) {
  SleepConditionVariableSRW((CONDITION_VARIABLE *)condition, (SRWLOCK *)mutex, INFINITE, 0);
}

void tw_condition_wake_all(tw_condition *condition) {
  WakeAllConditionVariable((CONDITION_VARIABLE *)condition);
}

int tw_os_process(void) { return 1; }
