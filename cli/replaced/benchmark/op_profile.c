/* twite's steps in the tables of benchmark_model's profile. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "protobuf.h"
#include "replaced/log.h"
#include "results.h"

#define RULE "=============================="
#define TOP_COUNT 10

/* A step, or all those of one operator. */
typedef struct entry {
  const profile_row *row;
  const series *times;
  double total; /* in seconds, over all runs */
  size_t count, calls, order;
} entry;

typedef struct report {
  FILE *stream;
  bool is_csv;
  entry *entries;
  size_t count;
  const series *totals;
} report;

static int by_time(const void *a, const void *b) {
  const entry *x = a, *y = b;
  if (x->total != y->total) return x->total < y->total ? 1 : -1;
  return (x->order > y->order) - (x->order < y->order);
}

static double percent_of(const report *r, double seconds) {
  return r->totals->total > 0 ? 100 * seconds / r->totals->total : 0;
}

static double mean_milliseconds(const report *r, const entry *e) {
  return 1e3 * e->total / (double)r->totals->count;
}

/* The caller frees it. */
static char *name_of(const entry *e) {
  char *output = printable_text(e->row->output ? e->row->output : "");
  char *name = format_text("[%s]:%d", output, (int)e->row->index);
  free(output);
  return name;
}

/* No step allocates, so the column for memory holds zeros. */
static void write_steps(const report *r, const char *title, size_t count) {
  fprintf(r->stream, RULE " %s " RULE "\n", title);
  if (r->is_csv) {
    fputs("node type, first, avg_ms, %, cdf%, mem KB, times called, name\n", r->stream);
  } else {
    fprintf(r->stream, "\t%24s\t%9s\t%9s\t%8s\t%8s\t%10s\t%s\t%s\n", "[node type]", "[first]",
            "[avg ms]", "[%]", "[cdf%]", "[mem KB]", "[times called]", "[Name]");
  }
  double so_far = 0;
  for (const entry *e = r->entries; e < r->entries + count; e++) {
    char *name = name_of(e);
    for (char *comma = name; r->is_csv && (comma = strchr(comma, ','));) *comma = '\t';
    so_far += e->total;
    fprintf(r->stream,
            r->is_csv ? "%s, %g, %g, %g%%, %g%%, %g, %zu, %s\n"
                      : "\t%24s\t%9.3f\t%9.3f\t%7.3f%%\t%7.3f%%\t%10.3f\t%9zu\t%s\n",
            e->row->name, e->times->first * 1e3, mean_milliseconds(r, e), percent_of(r, e->total),
            percent_of(r, so_far), 0.0, e->calls, name);
    free(name);
  }
  fputc('\n', r->stream);
}

/* Leaves an entry for each operator, and gives their number. */
static size_t merge_by_operator(entry *entries, size_t count) {
  size_t kinds = 0;
  for (size_t i = 0; i < count; i++) {
    entry *kind = entries;
    while (kind < entries + kinds && strcmp(kind->row->name, entries[i].row->name) != 0) kind++;
    if (kind == entries + kinds) {
      entries[kinds++] = entries[i];
      continue;
    }
    kind->total += entries[i].total;
    kind->calls += entries[i].calls;
    kind->count++;
  }
  return kinds;
}

static void write_operators(const report *r) {
  size_t kinds = merge_by_operator(r->entries, r->count);
  qsort(r->entries, kinds, sizeof *r->entries, by_time);
  fprintf(r->stream, "Number of nodes executed: %zu\n" RULE " Summary by node type " RULE "\n",
          r->count);
  if (r->is_csv) {
    fputs("node type, count, avg_ms, avg %, cdf %, mem KB, times called\n", r->stream);
  } else {
    fprintf(r->stream, "\t%24s\t%9s\t%10s\t%11s\t%11s\t%10s\t%s\n", "[Node type]", "[count]",
            "[avg ms]", "[avg %]", "[cdf %]", "[mem KB]", "[times called]");
  }
  double so_far = 0;
  for (const entry *e = r->entries; e < r->entries + kinds; e++) {
    so_far += e->total;
    fprintf(r->stream,
            r->is_csv ? "%s, %zu, %g, %g%%, %g%%, %g, %zu\n"
                      : "\t%24s\t%9zu\t%10.3f\t%10.3f%%\t%10.3f%%\t%10.3f\t%9zu\n",
            e->row->name, e->count, mean_milliseconds(r, e), percent_of(r, e->total),
            percent_of(r, so_far), 0.0, e->calls);
  }
  fputc('\n', r->stream);
}

static void write_tables(const report *r) {
  fprintf(r->stream, "%sOperator-wise Profiling Info for Regular Benchmark Runs:\n",
          r->stream == stdout ? "INFO: " : "");
  write_steps(r, "Run Order", r->count);
  qsort(r->entries, r->count, sizeof *r->entries, by_time);
  write_steps(r, "Top by Computation Time", r->count < TOP_COUNT ? r->count : TOP_COUNT);
  write_operators(r);
  fprintf(r->stream, "Timings (microseconds): %s\nMemory (bytes): count=0\n%zu nodes observed\n\n",
          series_text(r->totals, false).text, r->count);
}

static bytes step_message(const entry *e) {
  enum { TYPE = 1, MICROSECONDS, TIMES_CALLED = 4, NAME, RUN_ORDER };
  enum { FIRST = 1, LAST, MEAN, DEVIATION, VARIANCE, MIN, MAX, SUM, RUNS };
  time_summary s = summarize_times(e->times);
  bytes step = {0}, times = {0};
  put_integer(&times, FIRST, llround(e->times->first * 1e6));
  put_integer(&times, LAST, llround(e->times->last * 1e6));
  put_integer(&times, MEAN, llround(s.mean * 1e6));
  put_float(&times, DEVIATION, s.deviation * 1e6);
  put_float(&times, VARIANCE, s.deviation * s.deviation * 1e12);
  put_integer(&times, MIN, llround(s.min * 1e6));
  put_integer(&times, MAX, llround(s.max * 1e6));
  put_integer(&times, SUM, llround(e->total * 1e6));
  put_integer(&times, RUNS, (int64_t)e->times->count);
  char *name = name_of(e);
  put_text(&step, TYPE, e->row->name);
  put_message(&step, MICROSECONDS, times);
  put_integer(&step, TIMES_CALLED, (int64_t)e->calls);
  put_text(&step, NAME, name);
  put_integer(&step, RUN_ORDER, (int64_t)e->order);
  free(name);
  return step;
}

/* A BenchmarkProfilingData. */
static bytes profile_message(const report *r, int subgraph_count) {
  enum { RUNTIME_PROFILE = 3, SUBGRAPH = 1, SUBGRAPH_INDEX = 2, STEP = 3 };
  bytes all = {0}, runtime = {0};
  for (int s = 0; s < subgraph_count; s++) {
    bytes subgraph = {0};
    for (const entry *e = r->entries; e < r->entries + r->count; e++) {
      if (e->row->subgraph == s) put_message(&subgraph, STEP, step_message(e));
    }
    if (!subgraph.size) continue;
    put_integer(&subgraph, SUBGRAPH_INDEX, s);
    put_message(&runtime, SUBGRAPH, subgraph);
  }
  put_message(&all, RUNTIME_PROFILE, runtime);
  return all;
}

static bool deliver(const benchmark_job *job, report *r, const twite_model *model) {
  if (job->profile_format == PROFILE_AS_PROTO) {
    return save_message(job->profile_path, profile_message(r, twite_model_subgraph_count(model)));
  }
  draft *file = job->profile_path ? draft_open(job->profile_path) : NULL;
  if (job->profile_path && !file) return false;
  r->stream = file ? file->stream : stdout;
  write_tables(r);
  return !file || draft_commit(file);
}

bool give_profile(const benchmark_job *job, const history *steps) {
  report r = {.is_csv = job->profile_format == PROFILE_AS_CSV,
              .entries = allocate(steps->step_count, sizeof *r.entries),
              .totals = &steps->totals};
  for (size_t i = 0; i < steps->step_count; i++) {
    const profile_row *row = &steps->profile.rows[i];
    const series *times = &steps->steps[i].times;
    if (row->kind != TWITE_EVENT_STEP) continue;
    r.entries[r.count] = (entry){row, times, times->total, 1, row->calls / times->count, r.count};
    r.count++;
  }
  log_flush();
  bool given = deliver(job, &r, steps->profile.open->model);
  free(r.entries);
  if (given) print_profile(&steps->profile);
  return given;
}
