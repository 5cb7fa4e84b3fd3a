/* What LSTM, RNN and SVDF share: their matrix products, and the driver for sequences.
 *
 * The state that `prepare` leaves for any of them starts with a `tw_recurrent`. A backend may then
 * replace its loops and the product of any matrix, and call the operator's `run`, which needs no
 * scratch memory. */
#ifndef TW_OPS_RECURRENT_H
#define TW_OPS_RECURRENT_H

#include "base/cell_loops.h"
#include "ops/support/activation.h"

extern const tw_cell_loops tw_plain_cell_loops;

#define TW_MAX_PARTS 4

/* Tensors of one shape that multiply the same vectors: one for each gate. */
typedef struct tw_stack {
  size_t count;
  const tw_tensor *parts[TW_MAX_PARTS];
} tw_stack;

static inline tw_stack tw_stack_of(const tw_tensor *tensor) { return (tw_stack){1, {tensor}}; }

typedef struct tw_matrix {
  /* Row-major, one below the other, and not always constant. Unless they are floats, each byte XOR
   * `flip` is an int8, whatever the type says: old files keep signed weights in uint8 tensors. */
  tw_stack weights;
  bool is_float;
  uint8_t flip;
  size_t rows, columns; /* of the whole stack */
  size_t capacity;      /* the most vectors in one product */
  /* Reads `count` dense vectors of `columns` values, and gives as many of `rows` values. Floats are
   * added to `sums`. Integer weights take `codes` and overwrite int32 sums, which wrap around. */
  void (*multiply)(const struct tw_matrix *matrix, const void *vectors, size_t count, void *sums);
  tw_interrupt *interrupt;
  const void *backend; /* for whoever replaces `multiply` */
  /* For integer weights. The vectors, less their zero points, are followed by a spare element. */
  int16_t *codes;
  float *scales; /* of each vector, if it was floats */
  int32_t *products;
} tw_matrix;

/* A bidirectional LSTM has the most: three for the gates and a projection, in both directions. */
#define TW_MAX_MATRICES 8

typedef struct tw_recurrent {
  const tw_cell_loops *loops;
  tw_matrix matrices[TW_MAX_MATRICES];
  size_t matrix_count;
  size_t batches, steps;
  bool asymmetric; /* how floats are quantized for integer weights */
  int32_t activation;
} tw_recurrent;

/* For `check`. */
bool tw_require_variable(tw_call *call, const tw_tensor *state);
bool tw_require_known_activation(tw_call *call, int32_t activation);

/* For `prepare`. Those that return pointers give NULL when they fail. */

/* A state of `size` bytes for the call. */
void *tw_new_recurrent(tw_call *call, size_t size, size_t batches, int32_t activation,
                       bool asymmetric);
/* Room for `width` elements for each batch. */
void *tw_allocate_batches(tw_call *call, size_t width, size_t element_size);
bool tw_require_batches(tw_call *call, const tw_tensor *state, size_t width);
/* Checks that each part has `rows` by `columns` weights. */
tw_matrix *tw_add_matrix(tw_call *call, tw_stack weights, size_t rows, size_t columns,
                         size_t capacity);

/* For `run`. */

/* Starts `count` vectors of sums from biases of `width` values each. A NULL part gives zeros. */
void tw_start_sums(const tw_stack *biases, size_t width, size_t count, float *sums);
/* Adds the products of `count` vectors and a matrix of either type. */
void tw_accumulate(const tw_recurrent *layer, const tw_matrix *matrix, const float *vectors,
                   size_t count, float *sums);
/* These return the matrix's own `products`. For the first, the caller has filled its `codes`. */
const int32_t *tw_multiply_codes(const tw_matrix *matrix, size_t count);
const int32_t *tw_multiply_int8(const tw_recurrent *layer, const tw_matrix *matrix,
                                const int8_t *vectors, int32_t zero_point, size_t count);
/* Applies the layer's activation. */
void tw_activate(const tw_recurrent *layer, float *values, size_t count);

static inline int32_t tw_add_wrapping(int32_t a, int32_t b) {
  return (int32_t)((uint32_t)a + (uint32_t)b);
}

static inline int16_t tw_saturate_int16(int64_t value) {
  return (int16_t)TW_CLAMP(value, INT16_MIN, INT16_MAX);
}

static inline int8_t tw_saturate_int8(int64_t value) {
  return (int8_t)TW_CLAMP(value, INT8_MIN, INT8_MAX);
}

/* a * b / 2^15, rounded with ties upward. One of them must be above INT16_MIN. */
static inline int16_t tw_multiply_int16(int16_t a, int16_t b) {
  return (int16_t)((a * b + (1 << 14)) >> 15);
}

/* A tensor that a cell reads a few steps at a time. */
typedef struct tw_stream {
  const tw_tensor *tensor; /* NULL if it is absent */
  const tw_matrix *matrix;
  void *gathered; /* for steps whose vectors lie apart in the tensor */
} tw_stream;

/* One pass through a sequence. Each kind of cell starts with this. */
typedef struct tw_cell {
  tw_stream input, auxiliary;
  const tw_tensor *state; /* also the result of each step */
  size_t width;           /* of the state */
  size_t units;           /* of each gate */
  const tw_matrix *recurrent;
  tw_stack biases;
  float *sums;
  /* Updates the state. For each batch, gate and unit, `sums` has the product with the input: as
   * int32, or as a float that includes the bias and the auxiliary product and may be changed. */
  void (*step)(const tw_recurrent *layer, const struct tw_cell *cell, void *sums);
} tw_cell;

typedef struct tw_cell_operands {
  const tw_tensor *state, *auxiliary_input;
  size_t width, units;
  /* The last two may be empty. An auxiliary input that has no weights of its own replaces the input
   * of the backward cell. */
  tw_stack weights, biases, recurrent_weights, auxiliary_weights;
} tw_cell_operands;

/* The second cell, if there is one, runs backward. With a single output, the results of the two
 * lie side by side. */
typedef struct tw_sequence {
  tw_recurrent layer;
  bool time_major;
  size_t span; /* steps whose inputs are multiplied together */
  tw_cell *cells[2];
} tw_sequence;

/* The `variant` of an operator. */
enum { TW_SINGLE_STEP, TW_UNIDIRECTIONAL, TW_BIDIRECTIONAL };

/* For `check`: whether the count of outputs suits the option. */
bool tw_require_merged_outputs(tw_call *call, bool merge_outputs);

/* A `prepare` calls these three in order. */
tw_sequence *tw_new_sequence(tw_call *call, bool time_major, int32_t activation, bool asymmetric);
/* Adds a cell of `size` bytes. */
void *tw_add_cell(tw_call *call, size_t size, const tw_cell_operands *operands);
bool tw_set_sequence_outputs(tw_call *call);

bool tw_run_sequence(tw_call *call);

#endif
