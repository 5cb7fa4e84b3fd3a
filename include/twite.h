/* twite: an inference engine for TensorFlow Lite models.
 *
 * A model is a validated file. A network is its optimised graph and packed weights. A runner holds
 * the shapes, memory, state and threads of one stream of inferences. Each keeps its parent alive,
 * so they can be released in any order. Models and networks may be shared between threads; a
 * runner serves one thread at a time.
 *
 * A function that can fail takes a `twite_error`, which may be NULL, and returns a status, NULL or
 * -1. A getter given a null handle or an index out of range returns 0 or NULL. Strings and arrays
 * that a getter returns belong to the handle that they came from. */
#ifndef TWITE_H
#define TWITE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#if defined(__GNUC__)
#define TWITE_API __attribute__((visibility("default")))
#else
#define TWITE_API
#endif

#define TWITE_MAX_RANK 8

typedef struct twite_model twite_model;
typedef struct twite_network twite_network;
typedef struct twite_runner twite_runner;
typedef struct twite_tensor twite_tensor;

/* The library's version, as X.Y.Z. */
TWITE_API const char *twite_version(void);

/* ---- Errors ---- */

typedef enum twite_status {
  TWITE_OK = 0,
  TWITE_BAD_ARGUMENT = 1,
  TWITE_IO_ERROR = 2,
  TWITE_BAD_MODEL = 3,     /* not a well-formed model */
  TWITE_UNSUPPORTED = 4,   /* an operator, type or option that cannot be run */
  TWITE_BAD_SHAPE = 5,     /* the current shapes do not suit an operator */
  TWITE_BAD_DATA = 6,      /* a value met while running, such as an index out of range */
  TWITE_OUT_OF_MEMORY = 7, /* the system's, the budget's or a device's */
  TWITE_CANCELLED = 8,
  TWITE_TIMED_OUT = 9,
  TWITE_DEVICE_ERROR = 10, /* an accelerator is missing, or has failed */
} twite_status;

/* Written only on failure. The message can quote names from the model, which are arbitrary bytes.
 */
typedef struct twite_error {
  twite_status status;
  char message[4092];
} twite_error;

/* ---- Tensors ---- */

/* Numbered as in the file. Types narrower than a byte are packed, lowest bits first. */
typedef enum twite_type {
  TWITE_FLOAT32 = 0,
  TWITE_FLOAT16 = 1,
  TWITE_INT32 = 2,
  TWITE_UINT8 = 3,
  TWITE_INT64 = 4,
  TWITE_STRING = 5, /* elements are `twite_string` */
  TWITE_BOOL = 6,
  TWITE_INT16 = 7,
  TWITE_COMPLEX64 = 8,
  TWITE_INT8 = 9,
  TWITE_FLOAT64 = 10,
  TWITE_COMPLEX128 = 11,
  TWITE_UINT64 = 12,
  TWITE_RESOURCE = 13,
  TWITE_VARIANT = 14,
  TWITE_UINT32 = 15,
  TWITE_UINT16 = 16,
  TWITE_INT4 = 17,
  TWITE_BFLOAT16 = 18,
  TWITE_INT2 = 19,
  TWITE_UINT4 = 20,
  TWITE_FLOAT8_E4M3FN = 21,
  TWITE_FLOAT8_E5M2 = 22,
} twite_type;

/* The bytes of an input string stay the caller's, and outputs may point into them: keep them until
 * the outputs have been read. There is no terminator. */
typedef struct twite_string {
  const char *bytes;
  size_t size;
} twite_string;

/* real = scale * (stored - zero point). `count` is 0 for a tensor that is not quantized, 1 for a
 * single scale, or else the extent of dimension `axis`. */
typedef struct twite_quantization {
  int32_t count;
  int32_t axis;
  const float *scales;
  const int32_t *zero_points;
} twite_quantization;

/* "float32", "int8" and so on. */
TWITE_API const char *twite_type_name(twite_type type);

TWITE_API const char *twite_tensor_name(const twite_tensor *tensor);
/* Its number in its subgraph, or -1 for a null handle. */
TWITE_API int twite_tensor_index(const twite_tensor *tensor);
TWITE_API twite_type twite_tensor_type(const twite_tensor *tensor);
TWITE_API int twite_tensor_rank(const twite_tensor *tensor);
TWITE_API const int32_t *twite_tensor_shape(const twite_tensor *tensor);
/* The file's shape, with -1 for each dimension that it leaves open. Its length goes to `rank`,
 * since a resize can change the tensor's own. */
TWITE_API const int32_t *twite_tensor_shape_signature(const twite_tensor *tensor, int *rank);
TWITE_API const twite_quantization *twite_tensor_quantization(const twite_tensor *tensor);
TWITE_API size_t twite_tensor_bytes(const twite_tensor *tensor);
/* Whether it holds state that carries over between runs, such as an LSTM's. */
TWITE_API bool twite_tensor_is_variable(const twite_tensor *tensor);
TWITE_API bool twite_tensor_is_constant(const twite_tensor *tensor);

/* The elements, in row-major order, of a constant or of a runner's input, output, variable or kept
 * tensor. Any other tensor is an error. A runner's pointers last until a resize or a bind; where a
 * shape depends on data, until the next run. */
TWITE_API const void *twite_tensor_data(const twite_tensor *tensor, twite_error *error);
/* The same for writing, which inputs and variables allow. Inputs start as zeros and survive runs.
 */
TWITE_API void *twite_tensor_mutable_data(twite_tensor *tensor, twite_error *error);

/* ---- Models ---- */

typedef enum twite_ownership {
  TWITE_COPY = 0,
  TWITE_BORROW = 1, /* the bytes outlive the model, its networks and its runners, unchanged */
} twite_ownership;

/* The path is UTF-8. The model keeps the bytes that the file has now, whatever happens to it later.
 */
TWITE_API twite_model *twite_model_from_file(const char *path, twite_error *error);
TWITE_API twite_model *twite_model_from_memory(const void *bytes, size_t size,
                                               twite_ownership ownership, twite_error *error);
TWITE_API void twite_model_release(twite_model *model);

/* Subgraph 0 is the main one. */
TWITE_API int twite_model_subgraph_count(const twite_model *model);
TWITE_API int twite_model_tensor_count(const twite_model *model, int subgraph);
TWITE_API const twite_tensor *twite_model_tensor(const twite_model *model, int subgraph, int index);

TWITE_API int twite_model_input_count(const twite_model *model, int subgraph);
TWITE_API int twite_model_output_count(const twite_model *model, int subgraph);
TWITE_API const twite_tensor *twite_model_input(const twite_model *model, int subgraph,
                                                int position);
TWITE_API const twite_tensor *twite_model_output(const twite_model *model, int subgraph,
                                                 int position);
/* The position of the input or output with this tensor name or signature name. For a wrong name,
 * -1 and an error that lists the right ones. */
TWITE_API int twite_model_find_input(const twite_model *model, int subgraph, const char *name,
                                     twite_error *error);
TWITE_API int twite_model_find_output(const twite_model *model, int subgraph, const char *name,
                                      twite_error *error);

TWITE_API int twite_model_operator_count(const twite_model *model, int subgraph);
/* "CONV_2D" and so on, or a custom operator's own name. */
TWITE_API const char *twite_model_operator_name(const twite_model *model, int subgraph, int index);
/* Tensor indices; -1 is an optional input that is absent. */
TWITE_API const int32_t *twite_model_operator_inputs(const twite_model *model, int subgraph,
                                                     int index, int *count);
TWITE_API const int32_t *twite_model_operator_outputs(const twite_model *model, int subgraph,
                                                      int index, int *count);

/* A signature is a named entry point: a subgraph, with names for its inputs and outputs. */
typedef struct twite_port {
  const char *name;
  int32_t tensor;
} twite_port;

typedef struct twite_signature {
  const char *key;
  int32_t subgraph;
  int32_t input_count;
  int32_t output_count;
  const twite_port *inputs;
  const twite_port *outputs;
} twite_signature;

TWITE_API int twite_model_signature_count(const twite_model *model);
TWITE_API const twite_signature *twite_model_signature(const twite_model *model, int index);

/* The metadata entry with this name, such as "TFLITE_METADATA", or NULL. */
TWITE_API const void *twite_model_metadata(const twite_model *model, const char *name,
                                           size_t *size);

/* ---- Bundles ---- */

/* A bundle is a .litertlm or .task file, whose named parts are models and what goes with them, such
 * as a tokenizer. Its main model is a language model's decoder, or else its only one. The functions
 * that load a model take a bundle too, and give that model. A bundle may be shared between threads,
 * and its models keep it alive. */
typedef struct twite_bundle twite_bundle;

TWITE_API twite_bundle *twite_bundle_from_file(const char *path, twite_error *error);
TWITE_API twite_bundle *twite_bundle_from_memory(const void *bytes, size_t size,
                                                 twite_ownership ownership, twite_error *error);
TWITE_API void twite_bundle_release(twite_bundle *bundle);

/* NULL beyond the last part. */
TWITE_API const char *twite_bundle_part_name(const twite_bundle *bundle, int index);
/* These two take a part's name, or NULL for the main model, and read the bytes where they lie. For
 * a wrong name, the error lists the right ones. */
TWITE_API const void *twite_bundle_part_data(const twite_bundle *bundle, const char *name,
                                             size_t *size, twite_error *error);
TWITE_API twite_model *twite_model_from_bundle(twite_bundle *bundle, const char *name,
                                               twite_error *error);

/* ---- Custom operators ---- */

/* One node of a custom operator. It and its tensors are valid only during the function that gets
 * them. Runners that share a network call the functions concurrently, each with its own state. */
typedef struct twite_call {
  void *context;       /* the operator's */
  void *state;         /* NULL at first; what is stored here stays with this node of this runner */
  const void *options; /* as the file has them, and not aligned */
  size_t options_size;
  int input_count;
  int output_count;
  const twite_tensor *const *inputs; /* NULL for one that is absent */
  twite_tensor *const *outputs;
  twite_error *error; /* a function that fails may write a message here */
} twite_call;

/* Set `size` to sizeof(twite_operator) and leave the rest zero, so that releases can add fields. */
typedef struct twite_operator {
  size_t size;
  const char *name;
  void *context; /* must outlive the network and its runners */
  /* Called before the first run and whenever shapes change, to vet the operands and to set the
   * outputs' shapes, which start as the file's. Only inputs that follow from constants and shapes
   * have data. Leave it NULL to set shapes in `run` instead, where they can depend on data. */
  twite_status (*prepare)(twite_call *call);
  /* Reads with `twite_tensor_data`, and writes with `twite_tensor_mutable_data`. */
  twite_status (*run)(twite_call *call);
  /* Optional. Called for each state that is not NULL, when its runner is reset or released. */
  void (*reset)(void *state);
  void (*release)(void *state);
  /* Lets `run` set shapes as well as `prepare`, whose own are then only the expected ones. */
  bool run_sets_shapes;
  char padding[sizeof(size_t) - 1]; /* ignored, so that later fields lie beyond an older `size` */
} twite_operator;

/* On failure it writes the call's error. Within `run`, it moves the output's data. */
TWITE_API twite_status twite_call_set_shape(twite_call *call, int output, int rank,
                                            const int32_t *shape);

/* ---- Networks and runners ---- */

/* Start from TWITE_DEFAULT_OPTIONS, so that later releases can add fields. Nothing that the options
 * point to is needed after the call that takes them. NULL stands for the defaults. */
typedef struct twite_options {
  size_t size;
  /* Threads of a runner, the caller's included. 0 means 1, which starts no worker. */
  int32_t threads;
  /* Refuse a node that no listed backend takes, instead of giving it to `ref`. */
  bool no_fallback;
  /* Keep every tensor readable after a run, at a cost in speed and memory. */
  bool keep_all;
  /* Backends in order of preference, split by commas. NULL means "cpu". */
  const char *backends;
  /* The highest instruction set to use, such as "c" or "avx2". NULL means the environment variable
   * TWITE_ISA or, without it, the best that the CPU has. */
  const char *isa;
  /* Further tensors of the main subgraph that stay readable after a run. */
  const int32_t *keep;
  size_t keep_count;
  /* Custom operators, which override any built in under the same name. */
  const twite_operator *const *operators;
  size_t operator_count;
  /* Lets float32 layers multiply 16-bit numbers where that is faster. */
  bool allow_fp16;
  /* An existing folder in which to keep compiled GPU programs. NULL means none. */
  const char *cache_directory;
  /* The most bytes that a network and all its runners may hold together. 0 means most of the
   * machine's memory. */
  size_t memory_budget;
  /* Has `cpu` round 8-bit results as TensorFlow Lite's built-in kernels do on x86-64, rather than
   * as XNNPACK does. It costs some speed. */
  bool builtin_rounding;
  char padding[sizeof(size_t) - 1]; /* ignored, so that later fields lie beyond an older `size` */
} twite_options;

#define TWITE_DEFAULT_OPTIONS \
  { .size = sizeof(twite_options) }

/* Takes all options but those of a runner. For a model that cannot run, the error lists every
 * obstacle. One in a subgraph that the main one never calls counts only when that subgraph is
 * selected. */
TWITE_API twite_network *twite_network_create(twite_model *model, const twite_options *options,
                                              twite_error *error);
TWITE_API void twite_network_release(twite_network *network);
/* Why a listed backend cannot be used on this machine and was passed over, or NULL. */
TWITE_API const char *twite_network_notice(const twite_network *network);

/* Takes only `threads` and `builtin_rounding` from the options. Shapes are not checked yet, so that
 * a model with placeholder shapes can be resized first. */
TWITE_API twite_runner *twite_runner_create(twite_network *network, const twite_options *options,
                                            twite_error *error);
/* From a file to a runner in one call. */
TWITE_API twite_runner *twite_open(const char *path, const twite_options *options,
                                   twite_error *error);
TWITE_API void twite_runner_release(twite_runner *runner);

/* Lent for as long as the runner lives. */
TWITE_API const twite_model *twite_runner_model(const twite_runner *runner);
TWITE_API const twite_network *twite_runner_network(const twite_runner *runner);

/* Chooses the subgraph that the calls below act on: the main one, as at first, or a signature's.
 * Each has its own tensors and shapes, and all share the runner's resource variables. */
TWITE_API twite_status twite_runner_select(twite_runner *runner, int subgraph, twite_error *error);

/* Handles last as long as the runner. */
TWITE_API twite_tensor *twite_runner_input(twite_runner *runner, int position);
TWITE_API twite_tensor *twite_runner_output(twite_runner *runner, int position);
TWITE_API twite_tensor *twite_runner_tensor(twite_runner *runner, int index);

/* Gives an input a new shape, filled with zeros and unbound. The same shape changes nothing. */
TWITE_API twite_status twite_runner_resize(twite_runner *runner, twite_tensor *input, int rank,
                                           const int32_t *shape, twite_error *error);

/* Makes an input or output live in the caller's buffer, which is aligned for its type. NULL
 * returns to the runner's own memory. A run fails if the buffer is too small.
 *
 * An output may overlap inputs, but no other output of its subgraph. The run gives the results for
 * the inputs as they were when it began. That is free where the output replaces the input element
 * by element, or updates a slice of it as a language model does its cache; otherwise the run may
 * first copy the input. One buffer can be bound so in several subgraphs. If a run fails, the
 * contents of its outputs' buffers are undefined. */
TWITE_API twite_status twite_runner_bind(twite_runner *runner, twite_tensor *tensor, void *buffer,
                                         size_t size, twite_error *error);

/* Works out all shapes from the inputs', chooses kernels and allocates. A run does this when it has
 * to; call it to learn the outputs' shapes, or to pay the cost early. */
TWITE_API twite_status twite_runner_prepare(twite_runner *runner, twite_error *error);
TWITE_API twite_status twite_runner_run(twite_runner *runner, twite_error *error);

/* Makes the prepare or run that is in progress fail soon with TWITE_CANCELLED; a later one is not
 * affected. Any thread or signal handler may call it, for as long as the runner lives. */
TWITE_API void twite_runner_cancel(twite_runner *runner);
/* From now on, a prepare or run that lasts longer fails with TWITE_TIMED_OUT. 0 means no limit.
 * After either failure the outputs are undefined, variables may hold the work of half a run, and
 * the runner works as before. */
TWITE_API twite_status twite_runner_set_deadline(twite_runner *runner, double seconds,
                                                 twite_error *error);

/* Restores all state that carries over between runs, in every subgraph: variables, tables, random
 * streams, and what is called only once. String outputs become empty. State survives a resize. */
TWITE_API void twite_runner_reset(twite_runner *runner);

#ifdef __cplusplus
}
#endif

#endif
