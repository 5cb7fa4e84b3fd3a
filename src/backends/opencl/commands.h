/* What a partition is lowered to: transfers and kernels, queued in order and waited for once. */
#ifndef TW_BACKENDS_OPENCL_COMMANDS_H
#define TW_BACKENDS_OPENCL_COMMANDS_H

#include "backends/backend.h"
#include "backends/opencl/programs.h"

/* Elements on the device. */
typedef struct tw_cl_value {
  tw_cl_format format;
  size_t bytes;
  tw_cl_handle memory;   /* of a constant */
  const void *partition; /* the one that can read it, by its first node */
  /* For the others, while their buffers are planned. */
  struct tw_cl_slot *slot;
  size_t last_command;
} tw_cl_value;

/* Of every kernel, in order, after its parameters. */
enum {
  TW_CL_OUTPUT,
  TW_CL_FIRST_OPERAND,
  TW_CL_SECOND_OPERAND,
  TW_CL_TABLES,
  TW_CL_INPUT,
  TW_CL_WEIGHTS,
  TW_CL_EXTRA,
  TW_CL_ARGUMENTS
};

typedef struct tw_cl_command {
  const tw_node *node;
  const char *name;
  uint64_t multiply_adds;
  tw_cl_value *values[TW_CL_ARGUMENTS];
  /* Either a tensor, which is uploaded to the output or downloaded from the input, or a kernel. */
  const tw_tensor *tensor;
  tw_value *host; /* the tensor's, only until the steps have been emitted */
  tw_cl_handle kernel, parameters;
  size_t work_items, group_size;
  tw_cl_handle event; /* only during a run */
} tw_cl_command;

/* The partitions of one plan take turns on these. All zeros at first. */
typedef struct tw_cl_queues {
  tw_cl_handle plain;
  tw_cl_handle timed; /* made when it is needed, since timing slows some drivers down */
} tw_cl_queues;

/* Gives the commands' values their buffers, and appends a step for each command. The first step
 * runs them all, so that nothing is in flight when a run is cancelled; the rest only hold times. */
bool tw_cl_emit(tw_lowering *lowering, tw_cl_queues *queues, tw_cl_command *commands, size_t count);

#endif
