/* Where the time of a run goes, step by step, also within IF and WHILE. */
#ifndef CLI_PROFILE_H
#define CLI_PROFILE_H

#include "common/json.h"
#include "session/session.h"
#include "timing.h"
#include "twite_inspect.h"

/* One step of the plan, or the planning of one stage, or a subgraph's time between its steps. */
typedef struct profile_row {
  twite_event_kind kind;
  int32_t subgraph;
  int32_t index;       /* of the operator in the file, or of the stage */
  int32_t node;        /* the position of the step's node, or -1 */
  int32_t part;        /* of a composite whose nodes have taken its place, from 0; otherwise -1 */
  char *name, *kernel; /* "" where there is none */
  const char *output;  /* the name of the operator's first output */
  shape output_shape;  /* as it was last */
  uint64_t calls, multiply_adds;
  uint64_t nanoseconds; /* without the steps of the subgraphs that it calls */
  uint64_t earlier_calls, earlier_nanoseconds; /* the totals before the present run */
  series call_times;                           /* of one call, for each run that has had any */
} profile_row;

typedef struct profile_span {
  size_t row;
  uint64_t start, end;
} profile_span;

/* It must stay in place from `profile_start` until it is stopped or freed. */
typedef struct profile {
  const session *open;
  twite_observer observer;
  uint64_t runs;
  profile_row *rows;
  size_t row_count, next_row;
  profile_span *ended; /* what has ended, within something that has not */
  size_t ended_count;
  bool traces, trace_is_cut;
  profile_span *trace; /* in the order in which they ended */
  size_t trace_count, trace_limit;
} profile;

/* Records every prepare and run of the session. With `traces`, it also keeps the start
 * and end of everything, for `write_trace`. */
void profile_start(profile *recorded, const session *open, bool traces);
void profile_stop(profile *recorded);
void profile_resume(profile *recorded);
/* Empties the table, and leaves the trace. */
void profile_forget(profile *recorded);
/* Before the session is closed. It also takes one that is all zeros. */
void profile_free(profile *recorded);

/* Medians for one run: a line for each step, and then one for each kind of operator. */
void print_profile(const profile *recorded);
json_t *profile_json(const profile *recorded);

/* "CONV_2D", "(planning)" or "subgraph 1". */
phrase row_title(const profile_row *row);
/* What it is, without its figures. */
json_t *row_json(const profile_row *row);

/* In the Trace Event format, which Perfetto opens. It reports its own failure. */
bool write_trace(const profile *recorded, const char *path);

#endif
