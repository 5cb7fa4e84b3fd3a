#include "base/pool.h"

#include <stdalign.h>
#include <stdatomic.h>

#include "base/cpu.h"
#include "base/error.h"
#include "base/memory.h"
#include "os/threads.h"

/* This is long enough to bridge the serial steps of a run, and the gap between back-to-back runs.
 */
#define SPIN_NANOSECONDS 500000
#define SPINS_PER_YIELD 256

/* The gate holds a job's serial number, whether it is open, and how many workers are inside. */
#define GATE_WORKERS 0x1ffu
#define GATE_OPEN 0x200u
#define GATE_JOB 0x400u

/* A share holds the unclaimed tasks of one thread. `left` decides who gets one; the owner then
 * takes it from the front and helpers from the back. */
typedef struct share {
  alignas(TW_ALIGNMENT) atomic_ptrdiff_t left;
  size_t front;
  atomic_size_t back;
  tw_pool *pool;
  tw_thread thread;
} share;

struct tw_pool {
  alignas(TW_ALIGNMENT) atomic_uint gate;
  tw_task *task;
  const void *context;
  const tw_interrupt *interrupt;
  alignas(TW_ALIGNMENT) atomic_int sleepers;
  atomic_bool stopping;
  int size;
  int process;
  tw_mutex lock;
  tw_condition wake;
  tw_buffer memory;
  share shares[];
};

static bool claim(share *from, const tw_interrupt *interrupt) {
  return atomic_load_explicit(&from->left, memory_order_relaxed) > 0 &&
         !tw_interrupt_is_due(interrupt) &&
         atomic_fetch_sub_explicit(&from->left, 1, memory_order_relaxed) > 0;
}

static void work(tw_pool *pool, int thread) {
  tw_task *task = pool->task;
  const void *context = pool->context;
  const tw_interrupt *interrupt = pool->interrupt;
  share *own = &pool->shares[thread];
  while (claim(own, interrupt)) task(context, own->front++, thread);
  for (int i = 1; i < pool->size; i++) {
    share *other = &pool->shares[(thread + i) % pool->size];
    while (claim(other, interrupt)) {
      task(context, atomic_fetch_sub_explicit(&other->back, 1, memory_order_relaxed) - 1, thread);
    }
  }
}

/* Yielding keeps a machine with fewer cores than threads moving. */
static void spin(unsigned *spins) {
  if (++*spins % SPINS_PER_YIELD == 0) tw_thread_yield();
  tw_cpu_relax();
}

/* Returns once the gate shows another job than `last`. */
static unsigned await_job(tw_pool *pool, unsigned last) {
  uint64_t deadline = tw_nanoseconds() + SPIN_NANOSECONDS;
  for (unsigned spins = 0;; spin(&spins)) {
    unsigned gate = atomic_load(&pool->gate);
    if (gate / GATE_JOB != last) return gate;
    if (spins % SPINS_PER_YIELD != SPINS_PER_YIELD - 1 || tw_nanoseconds() < deadline) continue;
    tw_mutex_lock(&pool->lock);
    atomic_fetch_add(&pool->sleepers, 1);
    if (atomic_load(&pool->gate) / GATE_JOB == last) tw_condition_wait(&pool->wake, &pool->lock);
    tw_mutex_unlock(&pool->lock);
  }
}

static void worker(void *argument) {
  share *own = argument;
  tw_pool *pool = own->pool;
  tw_flush_denormals();
  for (unsigned last = 0;;) {
    unsigned gate = await_job(pool, last);
    while (gate & GATE_OPEN && !atomic_compare_exchange_weak(&pool->gate, &gate, gate + 1))
      continue;
    last = gate / GATE_JOB;
    if (gate & GATE_OPEN) {
      work(pool, (int)(own - pool->shares));
      atomic_fetch_sub(&pool->gate, 1);
      continue;
    }
    /* This comes last, because a failed exchange may have seen the call to stop. */
    if (atomic_load(&pool->stopping)) return;
  }
}

/* In a forked child the workers are gone, and the lock may be held for ever. */
static bool has_workers(const tw_pool *pool) { return pool->process == tw_os_process(); }

static void announce(tw_pool *pool, unsigned flags) {
  atomic_fetch_add(&pool->gate, GATE_JOB | flags);
  if (!atomic_load(&pool->sleepers) || !atomic_exchange(&pool->sleepers, 0)) return;
  if (!has_workers(pool)) return;
  tw_mutex_lock(&pool->lock);
  tw_condition_wake_all(&pool->wake);
  tw_mutex_unlock(&pool->lock);
}

void tw_pool_run(tw_pool *pool, const tw_interrupt *interrupt, size_t count, tw_task *task,
                 const void *context) {
  if (!pool || count < 2) {
    for (size_t i = 0; i < count && (i == 0 || !tw_interrupt_is_due(interrupt)); i++) {
      task(context, i, 0);
    }
    return;
  }
  size_t threads = (size_t)pool->size, front = 0;
  for (size_t i = 0; i < threads; i++) {
    size_t length = count / threads + (i < count % threads);
    pool->shares[i].front = front;
    front += length;
    atomic_store_explicit(&pool->shares[i].back, front, memory_order_relaxed);
    atomic_store_explicit(&pool->shares[i].left, (ptrdiff_t)length, memory_order_relaxed);
  }
  pool->task = task;
  pool->context = context;
  pool->interrupt = interrupt;
  announce(pool, GATE_OPEN);
  work(pool, 0);
  unsigned gate = atomic_fetch_and(&pool->gate, ~GATE_OPEN);
  for (unsigned spins = 0; gate & GATE_WORKERS; gate = atomic_load(&pool->gate)) spin(&spins);
}

static void start_workers(tw_pool *pool, int threads) {
  for (pool->size = 1; pool->size < threads; pool->size++) {
    share *own = &pool->shares[pool->size];
    own->pool = pool;
    if (!tw_thread_start(&own->thread, worker, own)) break;
  }
}

tw_pool *tw_pool_create(int threads, twite_error *error) {
  tw_buffer memory = {0};
  if (!tw_buffer_reserve(&memory, sizeof(tw_pool) + (size_t)threads * sizeof(share))) {
    (void)tw_fail_memory(error);
    return NULL;
  }
  tw_pool *pool = memory.data;
  pool->memory = memory;
  pool->process = tw_os_process();
  tw_mutex_init(&pool->lock);
  tw_condition_init(&pool->wake);
  start_workers(pool, threads);
  if (pool->size == threads) return pool;
  tw_error_set(error, TWITE_OUT_OF_MEMORY, "cannot start thread %d of %d", pool->size + 1, threads);
  tw_pool_destroy(pool);
  return NULL;
}

void tw_pool_destroy(tw_pool *pool) {
  if (!pool) return;
  if (has_workers(pool)) {
    atomic_store(&pool->stopping, true);
    announce(pool, 0);
    for (int i = 1; i < pool->size; i++) tw_thread_join(&pool->shares[i].thread);
    tw_condition_destroy(&pool->wake);
    tw_mutex_destroy(&pool->lock);
  }
  tw_buffer memory = pool->memory;
  tw_buffer_free(&memory);
}

int tw_pool_size(const tw_pool *pool) { return pool ? pool->size : 1; }
