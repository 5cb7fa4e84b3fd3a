/* Passes a partition's inputs and outputs between LiteRT's tensors and a runner's. */
#ifndef TW_DELEGATE_EXCHANGE_H
#define TW_DELEGATE_EXCHANGE_H

#include "base/tensor.h"
#include "tensorflow/lite/c/common.h"

typedef struct port {
  tw_tensor *tensor; /* the runner's */
  int host;          /* LiteRT's number for it */
  bool is_dynamic;   /* an output whose size only a run can tell */
  tw_buffer held;    /* LiteRT's memory of an output that is empty for now */
} port;

typedef struct exchange {
  TfLiteContext *context;
  twite_runner *runner;
  twite_error *error;
} exchange;

/* This is an action to take for each input, or for each output. */
typedef bool port_step(const exchange *x, port *p);

/* These come before and after planning, when LiteRT's tensors have shapes but no memory yet. */
port_step shape_input, reserve_output, declare_output;
/* These come before and after a run. Variables are among the inputs, and are updated in place. */
port_step bind_input, bind_output, deliver_output;
/* Call this for each output before the partition is freed. */
port_step return_memory;

#endif
