#ifndef TW_C_API_OPTIONS_H
#define TW_C_API_OPTIONS_H

#include "operator.h"
#include "setup.h"
#include "tensorflow/lite/c/c_api_experimental.h"

typedef struct lite_added_operator {
  TfLiteOperator *op;
  bool is_owned; /* made from a registration */
  int32_t min_version, max_version;
} lite_added_operator;

/* A zeroed struct holds the defaults. */
struct TfLiteInterpreterOptions {
  lite_setup setup;
  lite_reporter reporter;
  bool can_cancel;
  bool has_foreign_delegate, may_skip_delegates;
  /* The setters return nothing, so what they could not do is told when an interpreter is made. */
  const char *refusal;
  lite_added_operator *operators;
  size_t operator_count;
};

/* Fails if the options ask for something that cannot be done. */
bool lite_options_check(const TfLiteInterpreterOptions *options, twite_error *error);

#endif
