/* What an operator is: its types, options, shape rule and reference kernel.
 *
 * A model is untrusted. `types` and `check` vet whatever does not depend on shapes, `prepare` vets
 * the shapes, and `run` vets indices that arrive as data. Backends rely on all three. */
#ifndef TW_OPS_OP_H
#define TW_OPS_OP_H

#include "base/error.h"
#include "base/interrupt.h"
#include "base/numeric.h"
#include "graph/graph.h"
#include "ops/option_names.h"

/* One node, applied to one set of tensors. */
typedef struct tw_call {
  const tw_graph *graph; /* for operators whose options name other subgraphs */
  const tw_node *node;
  const void *options;
  int variant; /* the operator's */
  /* An absent input is NULL. Use `tw_optional_input` for those that may also be left off the end.
   */
  tw_tensor **inputs, **outputs, **intermediates;
  int input_count, output_count, intermediate_count;
  void *state;             /* whatever `prepare` leaves for `run` */
  size_t scratch_bytes;    /* asked for by `prepare` */
  void *scratch;           /* aligned and uninitialised, and valid only during `run` */
  tw_region *region;       /* for `prepare`; lasts until shapes change */
  struct tw_host *host;    /* the runner's subgraphs and state */
  tw_interrupt *interrupt; /* NULL, or lasts as long as `region` */
  twite_error *error;
  twite_status failure; /* what a rejection means in the current phase */
} tw_call;

enum {
  /* Has effects or differs from run to run, so it is never folded, pruned or skipped. */
  TW_OP_STATEFUL = 1,
  /* Reads only the shapes of its inputs. */
  TW_OP_READS_SHAPES = 2,
  /* Output shapes are not known until it has run: `run` sets them, with `tw_resize_output`. */
  TW_OP_DATA_SHAPED = 4,
  /* Runs the subgraphs that its options name. */
  TW_OP_CALLS = 8,
  /* Is work of the runtime or of its user rather than of a backend, so it needs no fallback. */
  TW_OP_HOSTED = 16,
};

struct tw_expansion;

typedef struct tw_op {
  /* The accepted operands, in the notation of ops/types.h. NULL accepts all. */
  const char *types;
  /* Optional. More forms, which the reference kernel takes where it stands in for a Flex or
   * StableHLO operator. Such a node has the code TW_CUSTOM, so no backend meets these types. */
  const char *wider_types;
  const tw_options_layout *options;
  uint32_t flags;
  /* Bit i says that output shapes depend on the values of input i, which `prepare` may then read.
   */
  uint32_t shape_inputs;
  /* Tells the members of a family apart. */
  int variant;
  /* Optional. Called once, at load. Only constants have their data and their true shapes. */
  bool (*check)(tw_call *call);
  /* Optional. Called after `check`, on nodes in the file's order. May replace the node's `op` and
   * `options`; here the call's region lasts as long as the graph. */
  bool (*adapt)(tw_call *call, tw_node *node);
  /* Called whenever shapes change. Sets the shape of every output. Besides `shape_inputs`, only
   * inputs for which `tw_tensor_is_known` holds have their data. Optional if data-shaped, or
   * if there is no output. */
  bool (*prepare)(tw_call *call);
  /* Allocates nothing, and reads `data` pointers afresh. Not called if all outputs are empty,
   * unless the operator is stateful or data-shaped. Work that can grow faster than the operands
   * asks `tw_may_spend` in its outer loops. */
  bool (*run)(tw_call *call);
  /* Optional. Called once it is clear which inputs are known when the plan is made. Gives an
   * operator with fewer `shape_inputs` to use for this node, or NULL. */
  const struct tw_op *(*specialize)(const tw_subgraph *subgraph, const tw_node *node);
  /* Optional, and replaces `prepare` and `run`. Called after `check`, to put builtin nodes in the
   * node's place; see ops/expand/expansion.h. */
  void (*expand)(struct tw_expansion *x);
} tw_op;

/* The runtime puts the subgraph and the operator in front of the message. */
#define tw_reject(call, ...) tw_fail((call)->error, (call)->failure, __VA_ARGS__)
#define TW_REQUIRE(call, condition, ...) \
  do { \
    if (!(condition)) return tw_reject(call, __VA_ARGS__); \
  } while (0)

/* Names a tensor in a message: tw_reject(call, TW_TENSOR " must be square", TW_OF(input)). */
#define TW_TENSOR "tensor %d ('" TW_NAME "', %s %s)"
#define TW_OF(tensor) \
  (int)(tensor)->index, (tensor)->name, twite_type_name((tensor)->type), \
      TW_SHAPE_TEXT(&(tensor)->shape)

static inline tw_tensor *tw_optional_input(const tw_call *call, int i) {
  return i < call->input_count ? call->inputs[i] : NULL;
}

/* The functions below set the error when they fail. */

/* Zeroed memory from the call's region. */
void *tw_call_allocate(tw_call *call, size_t count, size_t size);
#define TW_NEW_STATE(call, type) ((type *)((call)->state = tw_call_allocate(call, 1, sizeof(type))))

/* For `prepare`. The shape need not be valid. */
bool tw_set_output(tw_call *call, int output, const tw_shape *shape);
/* For the `run` of a data-shaped operator: also provides the memory, with undefined contents. */
bool tw_resize_output(tw_call *call, int output, const tw_shape *shape);
/* A whole `prepare`, for one output with the shape of input 0. */
bool tw_prepare_same_shape(tw_call *call);

/* Gives `to` the shape and the elements of a tensor of its type, in memory of its own as
 * `tw_tensor_resize` does. The bytes of strings are copied too. */
bool tw_copy_tensor(tw_tensor *to, const tw_tensor *from, twite_error *error);
/* Vets a shape that came through the public API. */
bool tw_shape_from_caller(int rank, const int32_t *dims, tw_shape *shape, twite_error *error);

/* Adds a last dimension, if the rank and the extent allow it. */
bool tw_append_dim(tw_call *call, tw_shape *shape, int64_t extent);
/* The shape that an integer tensor's values spell. */
bool tw_shape_from_values(tw_call *call, const tw_tensor *values, tw_shape *shape);
/* Counts a negative axis from the end, and requires the result to be below `rank`. */
bool tw_resolve_axis(tw_call *call, int64_t axis, int rank, int *resolved);

bool tw_require_rank(tw_call *call, const tw_tensor *tensor, int lowest, int highest);
bool tw_require_count(tw_call *call, const tw_tensor *tensor, size_t count);
bool tw_require_shape(tw_call *call, const tw_tensor *tensor, const tw_shape *shape);
/* For operators that move values without rescaling them. */
bool tw_require_same_quantization(tw_call *call, const tw_tensor *a, const tw_tensor *b);

/* Stores a number as a field of a scalar kind holds it. It must be in that kind's range. */
void tw_store_option(const tw_option_field *field, double number, void *into);

/* Reads a node's option, for code outside the operator's own file. `name` is a string literal with
 * the schema's spelling, which the compiler checks against ops/option_names.h. Any node may be
 * asked: an operator that does not take the option gives 0, such as no activation for NEG. The
 * first macro serves bools, enums and integers. */
#define tw_node_integer(node, name) \
  tw_read_integer_option(node, TW_LISTED_OPTION(TW_INTEGER_OPTIONS, name))
#define tw_node_float(node, name) \
  tw_read_float_option(node, TW_LISTED_OPTION(TW_FLOAT_OPTIONS, name))

/* These serve the macros above, and do not check the name. */
int64_t tw_read_integer_option(const tw_node *node, const char *name);
float tw_read_float_option(const tw_node *node, const char *name);

#endif
