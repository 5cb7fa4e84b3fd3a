#include "options.h"

#include <string.h>

#include "control.h"

/* Takes over an owned operator, which is NULL if there was no memory for it. */
static bool add(TfLiteInterpreterOptions *options, lite_added_operator added) {
  size_t count = options->operator_count;
  lite_added_operator *operators =
      added.op ? realloc(options->operators, (count + 1) * sizeof added) : NULL;
  if (!operators) {
    if (added.is_owned) TfLiteOperatorDelete(added.op);
    options->refusal = "there was no memory to add a custom operator";
    return false;
  }
  operators[options->operator_count++] = added;
  options->operators = operators;
  return true;
}

TfLiteInterpreterOptions *TfLiteInterpreterOptionsCreate(void) {
  return calloc(1, sizeof(TfLiteInterpreterOptions));
}

TfLiteInterpreterOptions *TfLiteInterpreterOptionsCopy(const TfLiteInterpreterOptions *options) {
  TfLiteInterpreterOptions *copy = options ? malloc(sizeof *copy) : NULL;
  if (!copy) return NULL;
  *copy = *options;
  copy->operators = NULL;
  copy->operator_count = 0;
  for (size_t i = 0; i < options->operator_count; i++) {
    lite_added_operator added = options->operators[i];
    if (added.is_owned) added.op = lite_operator_copy(added.op);
    if (add(copy, added)) continue;
    TfLiteInterpreterOptionsDelete(copy);
    return NULL;
  }
  return copy;
}

void TfLiteInterpreterOptionsDelete(TfLiteInterpreterOptions *options) {
  if (!options) return;
  for (size_t i = 0; i < options->operator_count; i++) {
    if (options->operators[i].is_owned) TfLiteOperatorDelete(options->operators[i].op);
  }
  free(options->operators);
  free(options);
}

void TfLiteInterpreterOptionsSetNumThreads(TfLiteInterpreterOptions *options, int32_t count) {
  if (options) options->setup.threads = count;
}

void lite_options_set_up(TfLiteInterpreterOptions *options, const lite_setup *setup) {
  options->setup = *setup;
}

/* The delegate is read now, so that it can be deleted at any time. */
void TfLiteInterpreterOptionsAddDelegate(TfLiteInterpreterOptions *options,
                                         TfLiteOpaqueDelegate *delegate) {
  if (!options) return;
  options->has_foreign_delegate |= !lite_setup_add_delegate(&options->setup, delegate);
}

void TfLiteInterpreterOptionsSetErrorReporter(TfLiteInterpreterOptions *options,
                                              void (*reporter)(void *, const char *, va_list),
                                              void *user_data) {
  if (options) options->reporter = (lite_reporter){reporter, user_data};
}

TfLiteStatus TfLiteInterpreterOptionsEnableCancellation(TfLiteInterpreterOptions *options,
                                                        bool enable) {
  if (options) options->can_cancel = enable;
  return options ? kTfLiteOk : kTfLiteError;
}

void TfLiteInterpreterOptionsSetEnableDelegateFallback(TfLiteInterpreterOptions *options,
                                                       bool enable) {
  if (options) options->may_skip_delegates = enable;
}

void TfLiteInterpreterOptionsSetUseNNAPI(TfLiteInterpreterOptions *options, bool enable) {
  (void)options;
  (void)enable;
}

#define NOT_CUSTOM "twite cannot replace a builtin operator: it takes custom ones, by name"

void TfLiteInterpreterOptionsAddOperator(TfLiteInterpreterOptions *options, TfLiteOperator *op) {
  if (!options) return;
  if (op && op->code == kTfLiteBuiltinCustom && op->name) {
    add(options, (lite_added_operator){op, false, op->version, op->version});
  } else {
    options->refusal = op ? NOT_CUSTOM : "an operator that was added is NULL";
  }
}

void TfLiteInterpreterOptionsAddCustomOp(TfLiteInterpreterOptions *options, const char *name,
                                         const TfLiteRegistration *registration,
                                         int32_t min_version, int32_t max_version) {
  if (!options) return;
  if (name && registration) {
    TfLiteOperator *op = lite_operator_from_registration(name, registration);
    add(options, (lite_added_operator){op, true, min_version, max_version});
  } else {
    options->refusal = "the name or the registration of a custom operator is NULL";
  }
}

void TfLiteInterpreterOptionsAddBuiltinOp(TfLiteInterpreterOptions *options,
                                          TfLiteBuiltinOperator code,
                                          const TfLiteRegistration *registration,
                                          int32_t min_version, int32_t max_version) {
  (void)code;
  (void)registration;
  (void)min_version;
  (void)max_version;
  if (options) options->refusal = NOT_CUSTOM;
}

static bool same_step(lite_step a, lite_step b) {
  return a.plain == b.plain && a.opaque == b.opaque && a.with_data == b.with_data;
}

/* Operators are found by name alone, and the later one wins. That is right only if it replaces the
 * earlier one for all its versions, or does the same. */
static bool conflict(const lite_added_operator *earlier, const lite_added_operator *later) {
  const TfLiteOperator *a = earlier->op, *b = later->op;
  bool replaces =
      later->min_version <= earlier->min_version && earlier->max_version <= later->max_version;
  bool is_same = same_step(a->prepare, b->prepare) && same_step(a->invoke, b->invoke) &&
                 (!a->invoke.with_data || a->user_data == b->user_data);
  return strcmp(a->name, b->name) == 0 && !replaces && !is_same;
}

bool lite_options_check(const TfLiteInterpreterOptions *options, twite_error *error) {
  if (options->refusal) return lite_fail(error, "%s", options->refusal);
  if (options->has_foreign_delegate && !options->may_skip_delegates) {
    return lite_fail(error, LITE_FOREIGN_DELEGATE);
  }
  for (size_t later = 0; later < options->operator_count; later++) {
    for (size_t earlier = 0; earlier < later; earlier++) {
      if (!conflict(&options->operators[earlier], &options->operators[later])) continue;
      return lite_fail(error, "custom operator '%s' must have the same functions in every version",
                       options->operators[later].op->name);
    }
  }
  return true;
}
