/* A look inside networks and runners, for the command and the Python package. This header is not
 * installed, and nothing in it is stable. */
#ifndef TWITE_INSPECT_H
#define TWITE_INSPECT_H

#include "twite.h"

#ifdef __cplusplus
extern "C" {
#endif

#define TWITE_MAX_THREADS 256 /* the most that `twite_options` may ask for */

/* The names of the instruction-set levels that the CPU has, from the worst. NULL beyond the best.
 */
TWITE_API const char *twite_inspect_isa(int index);
/* The one that networks get unless their options name one. NULL if TWITE_ISA names no level. */
TWITE_API const char *twite_inspect_default_isa(twite_error *error);

/* Whether a backend, such as "opencl", can be used on this machine. */
TWITE_API bool twite_inspect_backend(const char *name, twite_error *error);

/* The operators that have a kernel. False beyond the last. */
TWITE_API bool twite_inspect_operator(int index, const char **name, const char **types);

typedef enum twite_box_form {
  TWITE_NO_BOXES,
  TWITE_BOX_SIDES,  /* left, top, right, bottom */
  TWITE_BOX_CORNER, /* left, top, width, height */
  TWITE_BOX_CENTER, /* x and y of the center, width, height */
} twite_box_form;

typedef enum twite_score_transform {
  TWITE_SCORE_AS_IS,
  TWITE_SCORE_LOG,
  TWITE_SCORE_LOGIT,
} twite_score_transform;

/* What a model's TFLITE_METADATA says on an input or output of the main subgraph. */
typedef struct twite_port_metadata {
  const char *label_file;      /* the packed file that names the classes along an axis, or NULL */
  bool normalized;             /* whether real = (pixel - mean) / deviation is given */
  float mean[4], deviation[4]; /* by channel; a single value is repeated */
  const char *name, *description;
  const char *value_label_file;   /* the packed file that names each value, or NULL */
  uint32_t sample_rate, channels; /* of a sound */
  twite_box_form box_form;
  uint8_t box_order[4];                   /* where each of the form's four numbers is */
  bool box_in_pixels;                     /* of the input, rather than in fractions of its sides */
  uint32_t default_width, default_height; /* of a picture whose size the model leaves open */
  const char *calibration_file;           /* the packed file with a sigmoid for each class */
  twite_score_transform score_transform;  /* what a score goes through before its sigmoid */
  float default_score;                    /* of a class that has no sigmoid */
  bool has_threshold;
  float threshold;             /* the least score that the model's author thinks worth showing */
  const char *vocabulary_file; /* the packed file of an input that has a tokenizer */
  const char *delimiter;       /* the regular expression between words, or NULL for WordPiece */
} twite_port_metadata;

/* All zeros where nothing is said. False if the metadata is damaged. */
TWITE_API bool twite_inspect_metadata(const twite_model *model, bool is_input, int position,
                                      twite_port_metadata *metadata);

/* The model's description of itself: each text that its metadata has room for, such as "author".
 * False beyond the last. `text` is NULL for one that is missing or damaged. */
TWITE_API bool twite_inspect_about(const twite_model *model, int index, const char **topic,
                                   const char **text);
/* The name of an entry for `twite_model_metadata`, or NULL beyond the last. */
TWITE_API const char *twite_inspect_metadata_name(const twite_model *model, int index);

/* The file that a model was read from. */
TWITE_API const void *twite_inspect_file(const twite_model *model, size_t *size);

typedef struct twite_part_report {
  const char *name;
  size_t size; /* as stored */
  bool is_model;
  bool is_encoded; /* compressed or encrypted, and so unreadable */
} twite_part_report;

/* False beyond a bundle's last part. */
TWITE_API bool twite_inspect_part(const twite_bundle *bundle, int index, twite_part_report *report);

/* A model whose main subgraph is one operator, after those that compute its constant operands. Its
 * other operands are the inputs, and tensors keep their indices. It keeps `model` alive. An
 * operator that depends on resources, which cannot be handed in, is TWITE_UNSUPPORTED. */
TWITE_API twite_model *twite_inspect_layer(twite_model *model, int subgraph, int operator_index,
                                           twite_error *error);

/* A model like `model`, but with other values for some constants of the main subgraph. Each has
 * its tensor's size and alignment, and is borrowed as TWITE_BORROW says. It keeps `model` alive. */
TWITE_API twite_model *twite_inspect_with_constants(twite_model *model, size_t count,
                                                    const int32_t *indices,
                                                    const void *const *values, twite_error *error);

/* As `twite_network_create`, but it succeeds for a model that cannot run. The network serves only
 * for the function below. */
TWITE_API twite_network *twite_inspect_network(twite_model *model, const twite_options *options,
                                               twite_error *error);

/* Returns the name of the network's OpenCL device, or NULL. A stand-in is a device that is no GPU,
 * and that the user has not named. */
TWITE_API const char *twite_inspect_device(const twite_network *network, bool *is_stand_in);

/* A node that the passes have left. Pointers are NULL where they do not apply. */
typedef struct twite_node_report {
  int32_t operator_index;
  const char *name;
  const char *obstacle;
  const char *backend;  /* NULL too for a node that is computed when the plan is made */
  const char *declined; /* why the first backend in the list did not take it */
} twite_node_report;

/* False beyond the last. */
TWITE_API bool twite_inspect_node(const twite_network *network, int subgraph, int position,
                                  twite_node_report *report);

/* As `twite_model_operator_inputs` and `_outputs`, for a node. */
TWITE_API const int32_t *twite_inspect_operands(const twite_network *network, int subgraph,
                                                int position, bool outputs, int *count);
/* Any tensor that a node names, also one that a pass has added. With a runner, which may be NULL,
 * it is that of the selected subgraph, at its planned shape. */
TWITE_API const twite_tensor *twite_inspect_tensor(const twite_network *network,
                                                   const twite_runner *runner, int subgraph,
                                                   int index);

/* Gives a runner another number of threads, at least 1. Its inputs and its state stay, but every
 * subgraph has to be planned again, and so loses its results. */
TWITE_API twite_status twite_inspect_set_threads(twite_runner *runner, int threads,
                                                 twite_error *error);

/* The bytes that a runner and its network hold now. */
typedef struct twite_memory_report {
  size_t total; /* what `memory_budget` bounds */
  size_t packed_weights;
  size_t activations; /* of the selected subgraph, with its scratch space */
} twite_memory_report;

TWITE_API void twite_inspect_memory(const twite_runner *runner, twite_memory_report *report);

typedef struct twite_step_report {
  int32_t operator_index;
  const char *name;
  const char *kernel;
  uint64_t multiply_adds;
  uint64_t nanoseconds; /* over the profiled runs since the step was planned */
} twite_step_report;

TWITE_API void twite_inspect_profile(twite_runner *runner, bool enabled);
/* A planned step of the selected subgraph. False beyond the last. */
TWITE_API bool twite_inspect_step(const twite_runner *runner, int position,
                                  twite_step_report *report);
/* The position of the node that names a step, or -1 beyond the last step. */
TWITE_API int twite_inspect_step_node(const twite_runner *runner, int position);

/* These two plan the selected subgraph again, which discards its results. */

/* Passes the plan to `print`, as pieces of text. src/plan/dump.h describes that. */
TWITE_API bool twite_inspect_plan(twite_runner *runner,
                                  void (*print)(void *context, const char *text), void *context,
                                  twite_error *error);
/* Gives, for the node at each position, the position of the one that names the step which does its
 * work. That is its own for a node that needs no step, or has not been planned yet. */
TWITE_API bool twite_inspect_hosts(twite_runner *runner, int32_t *hosts, twite_error *error);

typedef enum twite_event_kind {
  TWITE_EVENT_STEP,
  TWITE_EVENT_PLAN,     /* a stage was planned */
  TWITE_EVENT_SUBGRAPH, /* the selected subgraph, or one that a step calls, has run to its end */
} twite_event_kind;

/* Something that has just succeeded. Events nest, and an outer one comes after those within it. */
typedef struct twite_event {
  twite_event_kind kind;
  int32_t subgraph;
  int32_t stage;          /* -1 for a whole subgraph */
  int32_t node;           /* a step's, as a position for `twite_inspect_node`; otherwise -1 */
  twite_step_report step; /* for a step; its strings last as long as the network */
  uint64_t start, end;    /* in nanoseconds of CLOCK_MONOTONIC */
  const void *frame;
} twite_event;

typedef struct twite_observer {
  void (*notify)(void *context, const twite_event *event);
  void *context;
} twite_observer;

/* The observer is borrowed until the next call, and NULL ends profiling. It is called on the thread
 * that runs the model, with denormals flushed to zero, and must leave the runner alone. */
TWITE_API void twite_inspect_observe(twite_runner *runner, const twite_observer *observer);
/* A tensor of the event's subgraph, also one that a pass has added, while the observer is being
 * called. NULL beyond the last. */
TWITE_API const twite_tensor *twite_inspect_event_tensor(const twite_event *event, int index);

/* Has a prepare or run call the function between steps, on its own thread and at most 20 times a
 * second. A true result cancels the work. NULL ends the polling. */
TWITE_API void twite_inspect_poll(twite_runner *runner, bool (*wants_to_cancel)(void));

/* Gives the address of `*size` bytes, which stays the same for the tensor's life. While those bytes
 * do not change, neither do its shape and the address of its data. */
TWITE_API const void *twite_inspect_tensor_place(const twite_tensor *tensor, size_t *size);

#ifdef __cplusplus
}
#endif

#endif
