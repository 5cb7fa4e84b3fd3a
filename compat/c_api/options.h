#ifndef TW_C_API_OPTIONS_H
#define TW_C_API_OPTIONS_H

#include "operator.h"
#include "report.h"
#include "tensorflow/lite/c/c_api_experimental.h"

typedef struct lite_added_operator {
  TfLiteOperator *op;
  bool is_owned; /* made from a registration */
  int32_t min_version, max_version;
} lite_added_operator;

/* A zeroed struct holds the defaults. */
struct TfLiteInterpreterOptions {
  int32_t threads, delegate_threads;
  lite_reporter reporter;
  bool can_cancel;
  bool has_xnnpack, has_foreign_delegate, may_skip_delegates;
  /* The setters return nothing, so what they could not do is told when an interpreter is made. */
  const char *refusal;
  lite_added_operator *operators;
  size_t operator_count;
};

#define LITE_FOREIGN_DELEGATE \
  "twite hosts no delegate but the one from its own TfLiteXNNPackDelegateCreate"

/* Fails if the options ask for something that cannot be done. */
bool lite_options_check(const TfLiteInterpreterOptions *options, twite_error *error);
/* Returns the thread count to run with. A delegate's count wins, unless it is below 1. */
int32_t lite_thread_count(int32_t threads, int32_t delegate_threads);

#endif
