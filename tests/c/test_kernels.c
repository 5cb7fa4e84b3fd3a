/* Runs the checks in kernels/, as kernels/harness.h describes. It needs only libc, so that it can
 * be cross-compiled.
 *
 *   test_kernels [-b] [-l LEVEL] [-e N] [NAME]
 *
 * -b times the kernels instead, -l takes one level, and -e only every Nth trial. NAME takes
 * the checks whose names contain it. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "guard_pages.h"
#include "kernels/harness.h"
#include "os/system.h"

enum { MOST_CHECKS = 512, MOST_OPERANDS = 48, MOST_CALLS = 8 };
#define SLOT_BYTES ((size_t)4 << 20)
/* This much of an operand's unguarded side holds the marker, which is a huge number as a float. */
#define MARGIN 256
#define MARKER 0x5a

#define FOR_EACH_ISA(isa) \
  for (tw_isa isa = TW_ISA_C; (isa) < TW_ISA_COUNT; (isa)++) \
    if (tw_isa_is_usable(isa) && (!only_level || strcmp(only_level, tw_isa_name(isa)) == 0))

typedef struct check {
  const char *name;
  void (*trial)(const tw_kernels *);
  size_t trials;
} check;

static check checks[MOST_CHECKS];
static size_t check_count;
static bool timing;
static const char *only_level;
static size_t trial_step = 1;
/* Each lies between two guard pages. */
static uint8_t *slots[MOST_OPERANDS];

static struct {
  const char *name;
  bool guard_first;
  tw_isa isa;
  size_t number, combination;
  uint64_t random;
  size_t operands, calls;
  const uint8_t *margins[MOST_OPERANDS];
  char choices[200];
} trial;

static struct {
  size_t left, batch, batches;
  uint64_t started;
  double nanoseconds[MOST_CALLS][TW_ISA_COUNT];
} timer;

/* Also the handler for a touch of a guard page. */
static void end_with_failure(int signal) {
  fprintf(stderr, "%s: %s, at %s, in trial %zu, guarded %s, with the choices%s\n",
          signal ? "a fault" : "", trial.name, tw_isa_name(trial.isa), trial.number,
          trial.guard_first ? "before" : "after", trial.choices);
  fflush(stderr);
  _Exit(1);
}

#define FAIL(...) (fprintf(stderr, __VA_ARGS__), end_with_failure(0))

void register_check(const char *name, void (*body)(const tw_kernels *), size_t trials) {
  if (check_count == MOST_CHECKS) abort();
  checks[check_count++] = (check){name, body, trials};
}

bool is_timing(void) { return timing; }

static uint32_t random_word(void) {
  trial.random = trial.random * 6364136223846793005u + 1442695040888963407u;
  return (uint32_t)((trial.random ^ trial.random >> 22) >> 29);
}

int32_t random_int(int32_t low, int32_t high) {
  return (int32_t)(low + (int64_t)(random_word() * (uint64_t)((int64_t)high - low + 1) >> 32));
}

float random_float(float low, float high) {
  return low + (high - low) * (float)(random_word() >> 8) * 0x1p-24f;
}

static size_t noted(size_t choice) {
  size_t length = strlen(trial.choices);
  snprintf(trial.choices + length, sizeof trial.choices - length, " %zu", choice);
  return choice;
}

size_t sweep(size_t low, size_t high, size_t typical) {
  size_t choice = low + trial.combination % (high - low + 1);
  trial.combination /= high - low + 1;
  return noted(timing ? typical : choice);
}

size_t pick(size_t low, size_t high, size_t typical) {
  return noted(timing ? typical : low + random_word() % (high - low + 1));
}

bool one_in(size_t n) { return noted(!timing && random_word() % n == 0); }

tw_byte_range random_byte_range(void) {
  bool narrow = one_in(3);
  return (tw_byte_range){.zero_point = (int8_t)random_int(-128, 127),
                         .low = (int8_t)(narrow ? random_int(-128, 0) : -128),
                         .high = (int8_t)(narrow ? random_int(0, 127) : 127),
                         .flip = one_in(2) ? 0x80 : 0};
}

void random_limits(float reach, float *low, float *high) {
  bool limited = one_in(2);
  *low = limited ? random_float(-reach, 0) : -INFINITY;
  *high = limited ? random_float(0, reach) : INFINITY;
}

static void *new_operand(size_t size) {
  if (trial.operands == MOST_OPERANDS || size > SLOT_BYTES - MARGIN) abort();
  uint8_t **slot = &slots[trial.operands];
  if (!*slot) *slot = between_guard_pages(SLOT_BYTES);
  uint8_t *start = trial.guard_first ? *slot : *slot + SLOT_BYTES - size;
  trial.margins[trial.operands++] =
      memset(trial.guard_first ? start + size : start - MARGIN, MARKER, MARGIN);
  return start;
}

void *random_bytes(size_t size) {
  uint8_t *bytes = new_operand(size);
  for (size_t i = 0; i < size; i++) bytes[i] = (uint8_t)random_word();
  return bytes;
}

float *random_floats(size_t count, float low, float high) {
  float *values = new_operand(count * sizeof *values);
  for (size_t i = 0; i < count; i++) values[i] = random_float(low, high);
  return values;
}

float *whole_floats(size_t count, int32_t reach) {
  float *values = new_operand(count * sizeof *values);
  for (size_t i = 0; i < count; i++) values[i] = (float)random_int(-reach, reach);
  return values;
}

uint16_t *whole_float16s(size_t count, int32_t reach) {
  uint16_t *values = new_operand(count * sizeof *values);
  for (size_t i = 0; i < count; i++)
    values[i] = tw_half_from_float((float)random_int(-reach, reach));
  return values;
}

int32_t *random_ints(size_t count, int32_t low, int32_t high) {
  int32_t *values = new_operand(count * sizeof *values);
  for (size_t i = 0; i < count; i++) values[i] = random_int(low, high);
  return values;
}

output new_output(size_t size) {
  void *got = memset(new_operand(size), MARKER, size);
  return (output){got, memset(new_operand(size), MARKER, size), size};
}

void expect_bytes(output result) {
  const uint8_t *got = result.got, *wanted = result.wanted;
  for (size_t i = 0; i < result.size && !timing; i++) {
    if (got[i] != wanted[i]) FAIL("byte %zu is 0x%02x, not 0x%02x", i, got[i], wanted[i]);
  }
}

void expect_floats(output result, double absolute, double relative) {
  const float *got = result.got, *wanted = result.wanted;
  for (size_t i = 0; i < result.size / sizeof *got && !timing; i++) {
    double a = got[i], b = wanted[i];
    if (a == b || (isnan(a) && isnan(b))) continue;
    if (isfinite(b) && fabs(a - b) <= absolute + relative * fabs(b)) continue;
    FAIL("float %zu is %.9g, not %.9g", i, a, b);
  }
}

void start_calls(void) {
  if (timing && trial.calls == MOST_CALLS) abort();
  timer.left = timer.batch = 1, timer.batches = 0;
  timer.started = timing ? tw_nanoseconds() : 0;
}

/* Batches grow until they are long enough to time, and then the best of many counts. */
bool call_again(void) {
  if (timer.left) return timer.left--, true;
  if (!timing) return false;
  double elapsed = (double)(tw_nanoseconds() - timer.started);
  double *best = &timer.nanoseconds[trial.calls][trial.isa], each = elapsed / (double)timer.batch;
  if (!timer.batches && elapsed < 5e4) {
    timer.batch *= 2;
  } else {
    if (!timer.batches || each < *best) *best = each;
    if (++timer.batches == 100) return trial.calls++, false;
  }
  timer.left = timer.batch - 1;
  timer.started = tw_nanoseconds();
  return true;
}

static void run_trial(const check *c, tw_isa isa, size_t number, bool guard_first) {
  tw_kernels table;
  tw_kernels_init(&table, isa);
  memset(&trial, 0, sizeof trial);
  trial.name = c->name, trial.guard_first = guard_first, trial.isa = isa;
  trial.number = trial.combination = number;
  trial.random = (2 * number + guard_first + 1) * 0x9e3779b97f4a7c15u;
  c->trial(&table);
  uint8_t untouched[MARGIN];
  memset(untouched, MARKER, MARGIN);
  for (size_t i = 0; i < trial.operands; i++) {
    if (memcmp(trial.margins[i], untouched, MARGIN) != 0) FAIL("wrote beside operand %zu", i);
  }
}

/* Returns the number of trials. */
static size_t run_check(const check *c) {
  size_t count = 0;
  FOR_EACH_ISA(isa) {
    for (size_t i = 0; i < 2 * c->trials; i += trial_step, count++) run_trial(c, isa, i / 2, i % 2);
  }
  return count;
}

static void time_check(const check *c) {
  memset(&timer, 0, sizeof timer);
  size_t calls = 0;
  FOR_EACH_ISA(isa) {
    run_trial(c, isa, 0, true);
    calls = TW_MAX(calls, trial.calls);
  }
  for (size_t call = 0; call < calls; call++) {
    printf("%-32s", call ? "" : c->name);
    FOR_EACH_ISA(isa) {
      double nanoseconds = timer.nanoseconds[call][isa];
      nanoseconds ? printf("%12.1f", nanoseconds) : printf("%12s", "-");
    }
    printf("\n");
  }
}

int main(int count, char **arguments) {
  for (int option; (option = getopt(count, arguments, "bl:e:")) != -1;) {
    if (option == '?') return 2;
    if (option == 'b') timing = true;
    if (option == 'l') only_level = optarg;
    if (option == 'e') trial_step = TW_MAX(strtoul(optarg, NULL, 10), 1);
  }
  /* A kernel that faults holds none of libc's locks, so the handler may print. */
  on_fault(end_with_failure);
  tw_flush_denormals(); /* as in a run */

  printf("%-32s", timing ? "nanoseconds a call" : "levels");
  FOR_EACH_ISA(isa) printf("%12s", tw_isa_name(isa));
  printf("\n");
  size_t trials = 0;
  for (const check *c = checks; c < checks + check_count; c++) {
    if (optind < count && !strstr(c->name, arguments[optind])) continue;
    if (timing) time_check(c);
    if (!timing) trials += run_check(c);
  }
  if (!timing) printf("%zu trials passed\n", trials);
  return timing || trials ? 0 : 2;
}
