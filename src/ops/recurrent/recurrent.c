/* Matrix products for the recurrent operators, in float, hybrid and integer arithmetic. */
#include "ops/recurrent/recurrent.h"

#include <math.h>

#include "ops/support/dynamic_range.h"

bool tw_require_variable(tw_call *call, const tw_tensor *state) {
  TW_REQUIRE(call, state->origin == TW_VARIABLE, "its state, " TW_TENSOR ", must be a variable",
             TW_OF(state));
  return true;
}

bool tw_require_known_activation(tw_call *call, int32_t activation) {
  TW_REQUIRE(call, activation >= TW_ACTIVATION_NONE && activation <= TW_ACTIVATION_SIGN_BIT,
             "its activation %d is unknown", (int)activation);
  return true;
}

void *tw_new_recurrent(tw_call *call, size_t size, size_t batches, int32_t activation,
                       bool asymmetric) {
  tw_recurrent *layer = call->state = tw_call_allocate(call, 1, size);
  if (!layer) return NULL;
  layer->loops = &tw_plain_cell_loops;
  layer->batches = batches;
  layer->steps = 1;
  layer->activation = activation;
  layer->asymmetric = asymmetric;
  return layer;
}

void *tw_allocate_batches(tw_call *call, size_t width, size_t element_size) {
  const tw_recurrent *layer = call->state;
  return tw_call_allocate(call, tw_size_multiply(layer->batches, width), element_size);
}

bool tw_require_batches(tw_call *call, const tw_tensor *state, size_t width) {
  const tw_recurrent *layer = call->state;
  TW_REQUIRE(call, tw_tensor_count(state) == tw_size_multiply(layer->batches, width),
             "its state, " TW_TENSOR ", must have %zu elements for each of %zu batches",
             TW_OF(state), width, layer->batches);
  return true;
}

static size_t part_rows(const tw_matrix *matrix) { return matrix->rows / matrix->weights.count; }

static void multiply_floats(const tw_matrix *matrix, const void *vectors, size_t count,
                            void *sums) {
  const float *vector = vectors;
  float *to = sums;
  size_t rows = part_rows(matrix), columns = matrix->columns;
  for (size_t v = 0; v < count; v++, vector += columns) {
    for (size_t p = 0; p < matrix->weights.count; p++) {
      const float *row = matrix->weights.parts[p]->data;
      for (size_t r = 0; r < rows; r++, row += columns) {
        float sum = 0;
        for (size_t c = 0; c < columns; c++) sum += row[c] * vector[c];
        *to++ += sum;
      }
    }
  }
}

static void multiply_integers(const tw_matrix *matrix, const void *vectors, size_t count,
                              void *sums) {
  const int16_t *vector = vectors;
  int32_t *to = sums;
  size_t rows = part_rows(matrix), columns = matrix->columns;
  for (size_t v = 0; v < count; v++, vector += columns) {
    for (size_t p = 0; p < matrix->weights.count; p++) {
      const uint8_t *row = matrix->weights.parts[p]->data;
      for (size_t r = 0; r < rows; r++, row += columns) {
        int32_t sum = 0;
        for (size_t c = 0; c < columns; c++) {
          sum = tw_add_wrapping(sum, (int8_t)(row[c] ^ matrix->flip) * vector[c]);
        }
        *to++ = sum;
      }
    }
  }
}

static bool require_parts(tw_call *call, const tw_stack *weights, size_t rows, size_t columns) {
  tw_shape shape = {0};
  if (!tw_append_dim(call, &shape, (int64_t)rows) ||
      !tw_append_dim(call, &shape, (int64_t)columns)) {
    return false;
  }
  for (size_t p = 0; p < weights->count; p++) {
    const tw_tensor *part = weights->parts[p], *first = weights->parts[0];
    TW_REQUIRE(call, part->type == first->type, TW_TENSOR " must have the type of " TW_TENSOR,
               TW_OF(part), TW_OF(first));
    if (!tw_require_shape(call, part, &shape)) return false;
  }
  return true;
}

tw_matrix *tw_add_matrix(tw_call *call, tw_stack weights, size_t rows, size_t columns,
                         size_t capacity) {
  if (!require_parts(call, &weights, rows, columns)) return NULL;
  tw_recurrent *layer = call->state;
  tw_matrix *matrix = &layer->matrices[layer->matrix_count++];
  bool is_float = weights.parts[0]->type == TWITE_FLOAT32;
  *matrix = (tw_matrix){
      .weights = weights,
      .is_float = is_float,
      .rows = tw_size_multiply(weights.count, rows),
      .columns = columns,
      .capacity = capacity,
      .multiply = is_float ? multiply_floats : multiply_integers,
      .interrupt = call->interrupt,
  };
  if (is_float) return matrix;
  size_t codes = tw_size_add(tw_size_multiply(capacity, columns), 1);
  matrix->codes = tw_call_allocate(call, codes, sizeof(int16_t));
  matrix->scales = tw_call_allocate(call, capacity, sizeof(float));
  matrix->products =
      tw_call_allocate(call, tw_size_multiply(capacity, matrix->rows), sizeof(int32_t));
  return matrix->codes && matrix->scales && matrix->products ? matrix : NULL;
}

void tw_start_sums(const tw_stack *biases, size_t width, size_t count, float *sums) {
  for (size_t p = 0; p < biases->count; p++) {
    if (biases->parts[p]) {
      memmove(sums + p * width, biases->parts[p]->data, width * sizeof *sums);
    } else {
      memset(sums + p * width, 0, width * sizeof *sums);
    }
  }
  size_t total = biases->count * width * count;
  for (size_t done = biases->count * width; done < total; done *= 2) {
    memcpy(sums + done, sums, TW_MIN(done, total - done) * sizeof *sums);
  }
}

/* A few vectors at a time, so that a large batch can be interrupted. */
static void multiply(const tw_matrix *matrix, const void *vectors, size_t count, void *sums) {
  size_t vector_bytes = matrix->columns * (matrix->is_float ? sizeof(float) : sizeof(int16_t));
  for (size_t done = 0, some; done < count; done += some) {
    some = TW_MIN(count - done, 64);
    if (!tw_may_spend(matrix->interrupt, some * matrix->rows * matrix->columns)) return;
    matrix->multiply(matrix, (const char *)vectors + done * vector_bytes, some,
                     (int32_t *)sums + done * matrix->rows);
  }
}

const int32_t *tw_multiply_codes(const tw_matrix *matrix, size_t count) {
  multiply(matrix, matrix->codes, count, matrix->products);
  return matrix->products;
}

const int32_t *tw_multiply_int8(const tw_recurrent *layer, const tw_matrix *matrix,
                                const int8_t *vectors, int32_t zero_point, size_t count) {
  layer->loops->centre(vectors, count * matrix->columns, zero_point, matrix->codes);
  return tw_multiply_codes(matrix, count);
}

void tw_accumulate(const tw_recurrent *layer, const tw_matrix *matrix, const float *vectors,
                   size_t count, float *sums) {
  if (matrix->is_float) {
    multiply(matrix, vectors, count, sums);
    return;
  }
  size_t rows = part_rows(matrix), columns = matrix->columns;
  for (size_t v = 0; v < count; v++, vectors += columns) {
    float low = 0, high = 0;
    layer->loops->widen_range(vectors, columns, &low, &high);
    tw_dynamic_scaling scaling = tw_dynamic_scaling_for(low, high, layer->asymmetric);
    layer->loops->encode(vectors, columns, scaling, matrix->codes + v * columns);
    matrix->scales[v] = scaling.scale;
  }
  const int32_t *products = tw_multiply_codes(matrix, count);
  for (size_t v = 0; v < count; v++) {
    for (size_t p = 0; p < matrix->weights.count; p++, products += rows, sums += rows) {
      float scale = matrix->weights.parts[p]->scale * matrix->scales[v];
      layer->loops->add_scaled(products, rows, scale, sums);
    }
  }
}

void tw_activate(const tw_recurrent *layer, float *values, size_t count) {
  if (layer->activation == TW_ACTIVATION_TANH) {
    layer->loops->tanh_float(values, count);
  } else if (layer->activation == TW_ACTIVATION_SIGN_BIT) {
    /* The sign of a NaN depends on the order in which a level adds. */
    for (size_t i = 0; i < count; i++) values[i] = (float)(signbit(values[i]) && !isnan(values[i]));
  } else {
    tw_float_range limits = tw_activation_range(layer->activation);
    for (size_t i = 0; i < count; i++) values[i] = tw_clamp_float(values[i], limits);
  }
}
