#include "feedback.h"

#include <stdlib.h>
#include <string.h>

#include "session/inputs.h"

#define SOURCE "--feed-back"

typedef struct loop {
  int output, input;
  array kept; /* a copy, since feeding the next step can move or overwrite the output */
} loop;

static bool find_port(const session *open, bool is_input, const char *name, int *position) {
  twite_error error;
  *position = (is_input ? twite_model_find_input : twite_model_find_output)(
      open->model, open->subgraph, name, &error);
  char *end;
  long number = strtol(name, &end, 10);
  if (*position < 0 && end != name && !*end && number >= 0 &&
      number < (is_input ? open->input_count : open->output_count)) {
    *position = (int)number;
  }
  return *position >= 0 || fail(SOURCE ": %s", error.message);
}

static bool parse_pair(session *open, const char *pair, loop *parsed) {
  const char *equals = strchr(pair, '=');
  if (!equals) return fail(SOURCE " takes OUTPUT=INPUT, by name or by position; got '%s'", pair);
  char *output = format_text("%.*s", (int)(equals - pair), pair);
  bool found = find_port(open, false, output, &parsed->output) &&
               find_port(open, true, equals + 1, &parsed->input);
  free(output);
  if (!found) return false;
  if (open->inputs[parsed->input].is_supplied)
    return fail(SOURCE ": input '%s' is fed twice", equals + 1);
  open->inputs[parsed->input].is_supplied = true;
  return (is_number_type(twite_tensor_type(twite_runner_output(open->runner, parsed->output))) &&
          is_number_type(twite_tensor_type(twite_runner_input(open->runner, parsed->input)))) ||
         fail(SOURCE " %s: both must hold numbers", pair);
}

bool feedback_open(feedback *made, session *open, text_list pairs) {
  *made = (feedback){allocate(pairs.count, sizeof(loop)), pairs.count};
  for (size_t i = 0; i < pairs.count; i++) {
    if (!parse_pair(open, pairs.items[i], &made->loops[i])) return false;
  }
  return true;
}

void feedback_free(feedback *gone) {
  for (size_t i = 0; i < gone->count; i++) free(gone->loops[i].kept.data);
  free(gone->loops);
}

bool feedback_reset(feedback *loops, session *open) {
  for (size_t i = 0; i < loops->count; i++) {
    loop *own = &loops->loops[i];
    free(own->kept.data);
    own->kept.data = NULL;
    array input;
    shape dims = session_request(open, true, own->input).wanted.shape;
    if (!session_reserve(open, own->input, SOURCE, dims, &input)) return false;
    for (size_t k = 0, count = shape_count(dims); k < count; k++) store_real(input, k, 0);
  }
  return true;
}

/* State may grow, as a cache does, but only along dimensions that the model leaves open. */
static bool keep(session *open, loop *own) {
  const twite_tensor *output = twite_runner_output(open->runner, own->output);
  const twite_tensor *input = twite_runner_input(open->runner, own->input);
  array values = view_of(output);
  shape declared = declared_shape_of(input);
  bool is_alike = shape_equal(shape_squeezed(values.shape), shape_squeezed(shape_of(input)));
  bool fits = values.shape.rank == declared.rank;
  for (int d = 0; fits && d < declared.rank; d++)
    fits = declared.dims[d] < 0 || declared.dims[d] == values.shape.dims[d];
  if (!is_alike && !fits) {
    return fail(SOURCE ": %s is %s, but %s is %s", port_text("output", own->output, output).text,
                shape_text(values.shape).text, port_text("input", own->input, input).text,
                shape_text(declared).text);
  }
  free(own->kept.data);
  own->kept = values;
  if (!fits && values.quantization.count <= 1) own->kept.shape = shape_of(input);
  if (!array_allocate(SOURCE, &own->kept)) return false;
  if (values.data) memcpy(own->kept.data, values.data, array_bytes(values));
  return true;
}

bool run_with_feedback(feedback *loops, session *open) {
  bool done = true;
  for (size_t i = 0; done && i < loops->count; i++) {
    const loop *own = &loops->loops[i];
    done = !own->kept.data || session_feed_converted(open, own->input, SOURCE, own->kept);
  }
  done = done && session_run(open);
  for (size_t i = 0; done && i < loops->count; i++) done = keep(open, &loops->loops[i]);
  return done;
}

bool is_fed_back(const feedback *loops, int output) {
  for (size_t i = 0; i < loops->count; i++) {
    if (loops->loops[i].output == output) return true;
  }
  return false;
}
