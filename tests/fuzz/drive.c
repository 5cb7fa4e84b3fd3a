#include "drive.h"

#include <sanitizer/asan_interface.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/numeric.h"
#include "base/tensor.h"
#include "twite_inspect.h"

#define MEMORY_BUDGET ((size_t)3 << 20)
#define DEADLINE_SECONDS 0.1

void finding(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  fputs("finding: ", stderr);
  vfprintf(stderr, format, arguments);
  fputc('\n', stderr);
  va_end(arguments);
  abort();
}

static uint64_t scramble(uint64_t x) {
  x = (x ^ x >> 31) * 0x9e3779b97f4a7c15u;
  return x ^ x >> 29;
}

uint64_t fingerprint(const uint8_t *bytes, size_t size) {
  uint64_t print = size, word;
  for (size_t i = 0; i + sizeof word <= size; i += sizeof word) {
    memcpy(&word, bytes + i, sizeof word);
    print = scramble(print + word);
  }
  return print;
}

const char *some_level(uint64_t choice) {
  unsigned count = 1;
  while (twite_inspect_isa((int)count)) count++;
  return twite_inspect_isa((int)(choice % count));
}

twite_error *blank(twite_error *error) {
  error->status = TWITE_BAD_ARGUMENT, error->message[0] = '\0';
  return error;
}

bool succeeded(bool success, const twite_error *error) {
  if (!success && (error->status == TWITE_OK || !error->message[0]))
    finding("a failure has no explanation");
  return success;
}

twite_runner *open_runner(twite_model *model, twite_options options, twite_error *error) {
  options.size = sizeof options;
  options.memory_budget = MEMORY_BUDGET;
  twite_network *network = twite_network_create(model, &options, blank(error));
  twite_runner *runner = network ? twite_runner_create(network, &options, error) : NULL;
  twite_network_release(network);
  if (succeeded(runner, error)) twite_runner_set_deadline(runner, DEADLINE_SECONDS, error);
  return runner;
}

bool resize_an_input(twite_runner *runner, int subgraph, uint64_t choice) {
  int count = twite_model_input_count(twite_runner_model(runner), subgraph);
  if (count == 0) return false;
  tw_tensor *input = twite_runner_input(runner, choice & 1 ? 0 : (int)(choice / 2 % count));
  tw_shape shape = input->shape;
  choice = scramble(choice);
  if (shape.rank == 0) shape.dims[shape.rank++] = 1;
  int32_t *extent = &shape.dims[choice % 251 % (unsigned)shape.rank];
  const int32_t nearby[] = {0, 1, *extent / 2, *extent % 1000 + 1, *extent % 1000 * 2 + 5};
  *extent = nearby[(choice >> 16) % TW_COUNT(nearby)];
  twite_error error;
  return succeeded(!twite_runner_resize(runner, input, shape.rank, shape.dims, blank(&error)),
                   &error);
}

/* Writes the first elements, and returns their size. The period suits no vector and few shapes. */
static size_t invent_values(const tw_tensor *input, uint64_t seed) {
  static const twite_string words[] = {{"", 0}, {"a", 1}, {"two words", 9}};
  size_t size = TW_MAX(tw_type_size(input->type), 1), count = TW_MIN(input->bytes / size, 1021);
  for (size_t i = 0; i < count; i++) {
    uint64_t bits = scramble(scramble(seed + i));
    float real = (float)(int16_t)bits / 8192;
    union {
      uint64_t integers[2];
      float single;
      double wide;
      twite_string text;
    } value = {{size > 2 ? bits % 4 : bits}};
    if (input->type == TWITE_BOOL) value.integers[0] = bits & 1;
    if (input->type == TWITE_FLOAT16) value.integers[0] = tw_half_from_float(real);
    if (input->type == TWITE_FLOAT32) value.single = real;
    if (input->type == TWITE_FLOAT64) value.wide = real;
    if (input->type == TWITE_STRING) value.text = words[bits % TW_COUNT(words)];
    memcpy((char *)input->data + i * size, &value, size);
  }
  return count * size;
}

static void feed(tw_tensor *input, const tw_tensor *stored, uint64_t seed) {
  char *data = twite_tensor_mutable_data(input, NULL);
  if (!data || input->bytes == 0) return;
  size_t filled = stored->data ? TW_MIN(stored->bytes, input->bytes) : 0;
  if (filled) memcpy(data, stored->data, filled);
  if (!filled) filled = invent_values(input, seed);
  for (; filled < input->bytes; filled *= 2) {
    memcpy(data + filled, data, TW_MIN(filled, input->bytes - filled));
  }
}

static void require_memory(const void *start, size_t size) {
  if (size && (!start || __asan_region_is_poisoned((void *)start, size))) {
    finding("a tensor's data is not all there");
  }
}

void read_tensor(const twite_tensor *tensor) {
  const void *data = twite_tensor_data(tensor, NULL);
  if (!data) return;
  require_memory(data, tensor->bytes);
  const twite_string *strings = data;
  for (size_t i = 0; tensor->type == TWITE_STRING && i < tw_tensor_count(tensor); i++) {
    require_memory(strings[i].bytes, strings[i].size);
  }
}

twite_status feed_and_run(twite_runner *runner, int subgraph, uint64_t seed, twite_error *error) {
  const twite_model *model = twite_runner_model(runner);
  for (int i = 0; i < twite_model_input_count(model, subgraph); i++) {
    feed(twite_runner_input(runner, i), twite_model_input(model, subgraph, i), scramble(seed + i));
  }
  twite_status status = twite_runner_run(runner, blank(error));
  succeeded(status == TWITE_OK, error);
  for (int i = 0; i < twite_model_output_count(model, subgraph); i++) {
    const twite_tensor *output = twite_runner_output(runner, i);
    if (status == TWITE_OK) require_memory(twite_tensor_data(output, NULL), output->bytes);
    read_tensor(output);
  }
  return status;
}
