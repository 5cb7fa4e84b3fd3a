#ifndef TW_C_API_INTERPRETER_H
#define TW_C_API_INTERPRETER_H

#include <stdatomic.h>

#include "custom.h"
#include "subgraph.h"

struct TfLiteInterpreter {
  twite_runner *runner;
  lite_reporter reporter;
  lite_customs customs;
  int32_t threads;
  bool has_xnnpack;
  bool can_cancel;
  bool has_run;
  atomic_bool is_running;
  int subgraph_count;
  lite_subgraph *subgraphs[]; /* the main one, and those whose signature has been asked for */
};

/* The interpreter and its signature runners share these functions. Each reports its failure. */
TfLiteStatus lite_interpreter_allocate(TfLiteInterpreter *interpreter, lite_subgraph *subgraph);
TfLiteStatus lite_interpreter_invoke(TfLiteInterpreter *interpreter, lite_subgraph *subgraph);

#endif
