/* A custom operator's functions, in whichever of the three styles they were given. */
#ifndef TW_C_API_OPERATOR_H
#define TW_C_API_OPERATOR_H

#include "tensorflow/lite/c/common.h"
#include "tensorflow/lite/c/operator.h"

/* A step is an operator's `prepare` or its `invoke`. */
typedef struct lite_step {
  TfLiteStatus (*plain)(TfLiteContext *, TfLiteNode *);
  TfLiteStatus (*opaque)(TfLiteOpaqueContext *, TfLiteOpaqueNode *);
  TfLiteStatus (*with_data)(void *, TfLiteOpaqueContext *, TfLiteOpaqueNode *);
} lite_step;

struct TfLiteOperator {
  TfLiteBuiltinOperator code;
  int version;
  void *user_data;
  struct {
    void *(*plain)(TfLiteContext *, const char *, size_t);
    void *(*opaque)(TfLiteOpaqueContext *, const char *, size_t);
    void *(*with_data)(void *, TfLiteOpaqueContext *, const char *, size_t);
  } init;
  struct {
    void (*plain)(TfLiteContext *, void *);
    void (*opaque)(TfLiteOpaqueContext *, void *);
    void (*with_data)(void *, TfLiteOpaqueContext *, void *);
  } release;
  lite_step prepare, invoke;
  const char *name; /* NULL, or in the same block */
};

/* These give NULL for lack of memory. */
TfLiteOperator *lite_operator_copy(const TfLiteOperator *op);
TfLiteOperator *lite_operator_from_registration(const char *name,
                                                const TfLiteRegistration *registration);

static inline bool lite_step_is_set(lite_step step) {
  return step.plain || step.opaque || step.with_data;
}

/* A function that was not set does nothing. */
void *lite_operator_init(const TfLiteOperator *op, TfLiteContext *context, const TfLiteNode *node);
void lite_operator_release(const TfLiteOperator *op, TfLiteContext *context, void *state);
TfLiteStatus lite_operator_step(const TfLiteOperator *op, lite_step step, TfLiteContext *context,
                                TfLiteNode *node);

#endif
