/* A run of nodes being lowered to commands for the device.
 *
 * Failure sticks: once something here has set the error, the functions that give values give NULL
 * and the others fail, so only the last call of a sequence needs checking. */
#ifndef TW_BACKENDS_OPENCL_PARTITION_H
#define TW_BACKENDS_OPENCL_PARTITION_H

#include "backends/backend.h"
#include "backends/opencl/commands.h"
#include "backends/opencl/parameters.h"
#include "backends/opencl/programs.h"
#include "ops/support/window.h"
#include "ops/table.h"

/* Offsets are 32 bits wide on the device, with room for padded rows and windows. */
#define TW_CL_MOST_ELEMENTS ((size_t)1 << 28)
/* Floats hold a sum of this many bytes exactly. */
#define TW_CL_LONGEST_BYTE_SUM ((size_t)1 << 16)

typedef struct tw_cl_partition {
  tw_lowering *lowering;
  tw_cl_device *device;
  const tw_plan_node *first, *end; /* `end` may be NULL */
  const tw_plan_node *current;
  tw_cl_command *commands;
  size_t command_count;
  bool has_failed;
} tw_cl_partition;

/* How the backend handles one operator, whose results are float32 or bytes. */
typedef struct tw_cl_op {
  /* For the current node. NULL if that is never a call, a convolution or a matmul. */
  bool (*lower)(tw_cl_partition *partition, const tw_call *call);
  /* These are optional. The first two are as a backend's. */
  const char *(*decline)(const tw_subgraph *subgraph, const tw_node *node);
  bool (*suits)(const tw_call *call);
  uint64_t (*multiply_adds)(const tw_call *call);
  /* Returns the bytes of its largest buffer, where packing can make that larger than a tensor. */
  size_t (*largest_buffer)(const tw_call *call);
} tw_cl_op;

extern const tw_cl_op tw_cl_convolution, tw_cl_matmul, tw_cl_elementwise, tw_cl_pooling,
    tw_cl_reduce, tw_cl_softmax, tw_cl_resize;

#define TW_CL_DECLINE_TYPES "it has no kernel for these types"

static inline bool tw_cl_is_byte(const tw_tensor *tensor) {
  return tensor->type == TWITE_INT8 || tensor->type == TWITE_UINT8;
}

static inline int tw_cl_sign(const tw_tensor *tensor) {
  return tensor->type == TWITE_INT8 ? 128 : 0;
}

/* How kernels expect a tensor to be stored. */
static inline tw_cl_format tw_cl_format_of(const tw_cl_partition *partition,
                                           const tw_tensor *tensor) {
  if (tw_cl_is_byte(tensor)) return TW_CL_BYTE;
  return partition->device->in_f16 ? TW_CL_HALF : TW_CL_FLOAT;
}

static inline size_t tw_cl_vec4s(size_t count) { return tw_divide_up(count, 4); }

/* Zeroed memory that lasts as long as the plan. */
void *tw_cl_allocate(tw_cl_partition *partition, size_t count, size_t size);

/* ---- Values ---- */

/* Gets its memory when the partition is complete. */
tw_cl_value *tw_cl_new_value(tw_cl_partition *partition, tw_cl_format format, size_t count);
/* A constant of the plan's own. */
tw_cl_value *tw_cl_table(tw_cl_partition *partition, const void *contents, size_t size);

/* A value of the plan on the device, in the format that kernels expect. */
tw_cl_value *tw_cl_input(tw_cl_partition *partition, tw_value *input);
/* The same in whichever format it has. */
tw_cl_value *tw_cl_unconverted_input(tw_cl_partition *partition, tw_value *input);
/* Says where a finished result is, and brings it to the host if anyone there can see it. */
bool tw_cl_publish(tw_cl_partition *partition, tw_value *result, tw_cl_value *value);

/* ---- Launches ---- */

typedef struct tw_cl_launch {
  tw_cl_variant variant; /* its formats are taken from the values */
  tw_cl_value *values[TW_CL_ARGUMENTS];
  tw_cl_parameters parameters;
  uint64_t multiply_adds;
} tw_cl_launch;

/* Starts a launch that reads a value. */
void tw_cl_begin(tw_cl_partition *partition, tw_cl_launch *launch, tw_cl_kernel kernel,
                 tw_value *input);
/* Appends a launch that is complete. */
bool tw_cl_append(tw_cl_partition *partition, tw_cl_launch *launch);

/* For results that are each a sum of `terms`: makes an item of every four columns of a row, and
 * shares it among enough work-items to fill a GPU. */
void tw_cl_form_teams(tw_cl_launch *launch, size_t rows, size_t columns, size_t terms);

/* Sets the launch's axes, as those of a plain window. */
void tw_cl_set_axes(tw_cl_launch *launch, const tw_axis axes[TW_WINDOW_AXES]);
/* Whether every position in every window fits the kernels' integers. */
bool tw_cl_axes_fit(const tw_axis axes[TW_WINDOW_AXES]);

#endif
