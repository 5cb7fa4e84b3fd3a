/* Inputs that come from a seed. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "inputs.h"

#define SOURCE "the generated input"

/* Even from 0 up to 1, and the same on every machine, as POSIX fixes the sequence. */
typedef struct stream {
  unsigned short state[3];
} stream;

static stream start_stream(uint64_t seed, int position) {
  uint64_t mixed = (seed * 65599 + (uint64_t)position + 1) * UINT64_C(0x9e3779b97f4a7c15);
  return (stream){{mixed >> 16 & 0xffff, mixed >> 32 & 0xffff, mixed >> 48}};
}

static void fill_strings(twite_string *strings, size_t count, stream *random) {
  static const char *const words[] = {"the", "a", "good", "bad", "film", "bird", "red", "seven"};
  for (size_t i = 0; i < count; i++) {
    const char *word = words[(size_t)nrand48(random->state) % COUNT(words)];
    strings[i] = (twite_string){word, strlen(word)};
  }
}

bool feed_uniform(session *open, int position, uint64_t seed, number_range range) {
  array values = description_of(twite_runner_input(open->runner, position));
  if (!array_allocate(SOURCE, &values)) return false;
  size_t count = shape_count(values.shape);
  stream random = start_stream(seed, position);
  if (values.type == TWITE_STRING) fill_strings(values.data, count, &random);
  bool is_whole = is_whole_type(values.type);
  double span = range.high - range.low + is_whole;
  for (size_t i = 0; is_number_type(values.type) && i < count; i++) {
    double value = range.low + erand48(random.state) * span;
    store_value(values.type, values.data, i, is_whole ? floor(value) : value);
  }
  return session_feed(open, position, SOURCE, values);
}

/* The rows of the smallest table that a tensor picks from, or 0 if it is used in any other way. */
static int32_t table_rows(const session *open, int32_t tensor) {
  int32_t rows = 0;
  for (int i = 0; i < twite_model_operator_count(open->model, open->subgraph); i++) {
    int count;
    const int32_t *reads = twite_model_operator_inputs(open->model, open->subgraph, i, &count);
    const char *name = twite_model_operator_name(open->model, open->subgraph, i);
    int index = strcmp(name, "GATHER") == 0 ? 1 : strcmp(name, "EMBEDDING_LOOKUP") == 0 ? 0 : -1;
    for (int operand = 0; operand < count; operand++) {
      if (reads[operand] != tensor) continue;
      if (operand != index || count != 2) return 0;
      /* The axis is unknown here, so the shortest one bounds the index. */
      shape table = shape_of(twite_model_tensor(open->model, open->subgraph, reads[1 - index]));
      for (int d = 0; d < table.rank; d++) {
        if (rows == 0 || table.dims[d] < rows) rows = table.dims[d];
      }
    }
  }
  return rows;
}

bool feed_generated(session *open, int position, uint64_t seed) {
  const twite_tensor *input = twite_runner_input(open->runner, position);
  array described = description_of(input);
  number_range range = {0, 1};
  if (is_integer_type(described.type)) {
    int32_t rows = table_rows(open, twite_tensor_index(input));
    bool is_signal = type_bits(described.type) <= (described.quantization.count ? 16 : 8);
    /* Other integers are counts, sizes, positions or masks, for nearly all of which 1 is valid. */
    range = is_signal ? range_of(described.type) : (number_range){1, 1};
    if (rows) range = (number_range){0, fmin(rows - 1, range_of(described.type).high)};
  }
  return feed_uniform(open, position, seed, range);
}
