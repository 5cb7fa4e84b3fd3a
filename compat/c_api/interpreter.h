#ifndef TW_C_API_INTERPRETER_H
#define TW_C_API_INTERPRETER_H

#include <stdatomic.h>

#include "control.h"
#include "custom.h"

struct TfLiteInterpreter {
  twite_runner *runner;
  lite_reporter reporter;
  lite_customs customs;
  lite_setup setup;
  int32_t *kept; /* intermediate tensors that have become outputs */
  size_t kept_count;
  bool can_cancel;
  bool has_run;
  atomic_bool is_running;
  int subgraph_count;
  lite_subgraph *subgraphs[]; /* the main one, and those whose signature has been asked for */
};

/* Makes the first runner, as the setup says, and opens the main subgraph. */
bool lite_interpreter_start(TfLiteInterpreter *interpreter, const TfLiteModel *model,
                            twite_error *error);

#endif
