/* One model as it runs with every tensor kept, and its graph. */
#ifndef CLI_COMPARE_SIDE_H
#define CLI_COMPARE_SIDE_H

#include "session/session.h"
#include "twite_inspect.h"

typedef struct index_list {
  const int32_t *items; /* -1 for an absent input */
  int count;
} index_list;

typedef struct tensor_links {
  int producer;    /* an operator, or -1 */
  int sole_reader; /* an operator, or -1 if there are none or several */
  bool varies;     /* does not follow from constants alone */
} tensor_links;

typedef struct side {
  session open;
  const char *backends;
  int operator_count, tensor_count;
  tensor_links *links; /* by tensor */
  double *seconds;     /* by operator: the least of all runs */
  double *latest;
  twite_observer timer;
  bool is_timed;
} side;

/* Close it even on failure. It must stay where it is. */
bool side_open(side *made, const session_options *options);
void side_close(side *gone);
/* Runs and times it on the inputs that it has. */
bool side_run(side *of);

const char *operator_name(const side *of, int index);
bool operator_is(const side *of, int index, const char *const *names, size_t count);
index_list operator_inputs(const side *of, int index);
index_list operator_outputs(const side *of, int index);
const twite_tensor *side_tensor(const side *of, int index);

/* Values, or with `is_known` false, none. The data of an empty array may be NULL. */
typedef struct reading {
  bool is_known;
  array values;
} reading;

/* Borrowed until the next run. Resources and tensors that were not computed are not known. */
reading read_tensor(const twite_tensor *tensor);

#endif
