/* What LSTM, RNN and SVDF share: their matrix products, and the driver for sequences.
 *
 * The state that `prepare` leaves for any of them starts with a `tw_recurrent`. A backend may then
 * pack its matrices, replace any of its kernels, and call the operator's `run`, which needs no
 * scratch memory. */
#ifndef TW_OPS_RECURRENT_H
#define TW_OPS_RECURRENT_H

#include "ops/activation.h"

typedef struct tw_matrix {
  /* Row-major, and not always constant. Unless it is float32, each byte XOR `flip` is an int8,
   * whatever the type says: old files keep signed weights in uint8 tensors. */
  const tw_tensor *weights;
  uint8_t flip;
  size_t rows, columns;
  int32_t *sums;      /* room for the integer products of one step */
  const void *packed; /* for a backend's own use */
} tw_matrix;

/* Products read `count` dense vectors of `columns` values, and give as many of `rows` values. */
typedef struct tw_recurrent_kernels {
  /* Adds to `sums`. */
  void (*multiply_float)(const tw_matrix *matrix, const float *vectors, size_t count, float *sums);
  /* Overwrites `sums`, which wrap around. Each vector has a zero point, from -128 to 128. */
  void (*multiply_int8)(const tw_matrix *matrix, const int8_t *vectors, const int32_t *zero_points,
                        size_t count, int32_t *sums);
  void (*logistic_float)(float *values, size_t count);
  void (*tanh_float)(float *values, size_t count);
  /* From fixed point with 3, or with 0 to 6, integer bits to fixed point with none. */
  void (*logistic_int16)(int16_t *values, size_t count);
  void (*tanh_int16)(int16_t *values, size_t count, int integer_bits);
} tw_recurrent_kernels;

extern const tw_recurrent_kernels tw_plain_recurrent_kernels;

/* A bidirectional LSTM has the most: three for each gate and a projection, in both directions. */
#define TW_MAX_MATRICES 26

typedef struct tw_recurrent {
  tw_recurrent_kernels kernels;
  tw_matrix matrices[TW_MAX_MATRICES];
  size_t matrix_count;
  size_t batches;  /* the `count` of every product */
  size_t steps;    /* how often each matrix is used in a run */
  bool asymmetric; /* how floats are quantized for integer weights */
  int32_t activation;
} tw_recurrent;

/* The right-hand side of products: one vector for each batch. */
typedef struct tw_vectors {
  size_t width;
  const void *values;
  int32_t *zero_points;
  /* The quantized copy of floats that meet integer weights. Otherwise NULL. */
  int8_t *codes;
  float *scales;
} tw_vectors;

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
bool tw_init_vectors(tw_call *call, tw_vectors *vectors, size_t width, int32_t zero_point);
/* Declares that `weights` multiplies `vectors`, and checks its shape. */
tw_matrix *tw_add_matrix(tw_call *call, const tw_tensor *weights, size_t rows, tw_vectors *vectors);

/* For `run`. */

/* Points `vectors` at floats, and quantizes them if a matrix needs that. */
void tw_load_floats(const tw_recurrent *layer, tw_vectors *vectors, const float *values);
/* Starts the sums of every batch from a bias, which may be NULL. */
void tw_start_sums(const tw_recurrent *layer, const tw_tensor *bias, size_t width, float *sums);
/* Adds the products of loaded floats and a matrix of either type. */
void tw_accumulate(const tw_recurrent *layer, const tw_matrix *matrix, const tw_vectors *vectors,
                   float *sums);
/* The products of int8 values, in the matrix's own `sums`. */
int32_t *tw_multiply_integers(const tw_recurrent *layer, const tw_matrix *matrix,
                              const tw_vectors *vectors);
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

/* A tensor that a cell reads one step at a time. */
typedef struct tw_stream {
  const tw_tensor *tensor; /* NULL if it is absent */
  tw_vectors vectors;
  void *gathered; /* for steps whose vectors lie apart in the tensor */
} tw_stream;

/* One pass through a sequence. Each kind of cell starts with this. */
typedef struct tw_cell {
  tw_stream input, auxiliary;
  /* Its tensor is the state, which is also the result of each step. */
  tw_stream previous;
  /* Updates the state from the three streams, which the driver has loaded. */
  void (*step)(const tw_recurrent *layer, struct tw_cell *cell);
} tw_cell;

/* The second cell, if there is one, runs backward. With a single output, the results of the two
 * lie side by side. */
typedef struct tw_sequence {
  tw_recurrent layer;
  bool time_major;
  tw_cell *cells[2];
} tw_sequence;

/* The `variant` of an operator. */
enum { TW_SINGLE_STEP, TW_UNIDIRECTIONAL, TW_BIDIRECTIONAL };

/* For `check`: whether the count of outputs suits the option. */
bool tw_require_merged_outputs(tw_call *call, bool merge_outputs);

/* A `prepare` calls these three in order. */
tw_sequence *tw_new_sequence(tw_call *call, bool time_major, int32_t activation, bool asymmetric);
/* Adds a cell of `size` bytes whose results are `width` wide. An auxiliary input that has no
 * weights of its own replaces the input of the backward cell. */
void *tw_add_cell(tw_call *call, size_t size, const tw_tensor *state, size_t width,
                  const tw_tensor *auxiliary, bool has_auxiliary_weights);
bool tw_set_sequence_outputs(tw_call *call);

bool tw_run_sequence(tw_call *call);

#endif
