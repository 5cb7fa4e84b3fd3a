#include "comparison.h"

#include <math.h>

/* The SQNR, in decibels, below which a layer's own error is more than rounding explains. */
#define ALIKE_SQNR 60   /* both sides should differ only in the order of sums */
#define HALF_SQNR 40    /* either has 16-bit floats */
#define ROUNDED_SQNR 15 /* they round to integers in different places */

void add_finding(finding *to, array expected, array actual) {
  to->is_measured = true;
  if (difference_add(&to->error, expected, actual)) return;
  to->is_misshapen = true;
  to->error.real.count++;
  to->error.real.unmatched++;
}

void list_layers(comparison *of) {
  const side *subject = &of->subject;
  for (int op = 0; op < subject->operator_count; op++) {
    index_list outputs = operator_outputs(subject, op);
    for (int i = 0; i < outputs.count; i++) {
      int tensor = outputs.items[i];
      if (!subject->links[tensor].varies) continue;
      if (!type_bits(twite_tensor_type(side_tensor(subject, tensor)))) continue;
      of->layers[of->layer_count++] =
          (layer_row){.operator_index = op, .tensor = tensor, .counterpart = -1};
    }
  }
}

double largest_steps(const finding *of, const twite_tensor *tensor) {
  bool applies = of->error.stored.count && is_quantized(description_of(tensor));
  return applies && !of->is_misshapen ? largest_error(&of->error.stored) : NAN;
}

/* Weights as the file stores them, before any DEQUANTIZE or DENSIFY. */
static array stored_operand(const side *of, int tensor) {
  while (!of->links[tensor].varies && of->links[tensor].producer >= 0) {
    int source = operator_inputs(of, of->links[tensor].producer).items[0];
    if (source < 0) break;
    tensor = source;
  }
  return description_of(side_tensor(of, tensor));
}

static bool has_few_channels(array of) {
  return is_integer_type(of.type) && type_bits(of.type) <= 8;
}
static bool is_half(array of) { return of.type == TWITE_FLOAT16 || of.type == TWITE_BFLOAT16; }

static bool any_operand(const side *of, int op, bool (*test)(array)) {
  index_list lists[] = {operator_inputs(of, op), operator_outputs(of, op)};
  for (size_t l = 0; l < COUNT(lists); l++) {
    for (int i = 0; i < lists[l].count; i++) {
      if (lists[l].items[i] >= 0 && test(stored_operand(of, lists[l].items[i]))) return true;
    }
  }
  return false;
}

static bool encoded_alike(const comparison *of, const layer_row *row, int other) {
  index_list ours = operator_inputs(&of->subject, row->operator_index);
  index_list theirs = operator_inputs(&of->reference, other);
  bool alike =
      ours.count == theirs.count && same_encoding(stored_operand(&of->subject, row->tensor),
                                                  stored_operand(&of->reference, row->counterpart));
  for (int i = 0; alike && i < ours.count; i++) {
    if (ours.items[i] < 0 || theirs.items[i] < 0) continue;
    alike = same_encoding(stored_operand(&of->subject, ours.items[i]),
                          stored_operand(&of->reference, theirs.items[i]));
  }
  return alike;
}

static bool calls_quantized_work(const side *of, int op) {
  static const char *const callers[] = {"WHILE", "IF", "STABLEHLO_WHILE", "STABLEHLO_CASE",
                                        "STABLEHLO_COMPOSITE"};
  bool calls = operator_is(of, op, callers, COUNT(callers));
  for (int s = 0; calls && s < twite_model_subgraph_count(of->open.model); s++) {
    for (int t = 0; t < twite_model_tensor_count(of->open.model, s); t++) {
      if (has_few_channels(description_of(twite_model_tensor(of->open.model, s, t)))) return true;
    }
  }
  return false;
}

/* A dynamic-range layer rounds its inputs as its kernel likes, and a recurrent one or a call rounds
 * many times over. */
static bool rounds_inside(const side *of, const layer_row *row) {
  index_list inputs = operator_inputs(of, row->operator_index);
  bool has_w8 = false, has_state = false;
  for (int i = 0; i < inputs.count; i++) {
    int input = inputs.items[i];
    if (input < 0) continue;
    has_w8 |= !of->links[input].varies && has_few_channels(stored_operand(of, input));
    has_state |= twite_tensor_is_variable(side_tensor(of, input));
  }
  bool is_float = !is_integer_type(twite_tensor_type(side_tensor(of, row->tensor)));
  return (has_w8 && (is_float || has_state)) || calls_quantized_work(of, row->operator_index);
}

static double usual_limit(const comparison *of, const layer_row *row) {
  const side *subject = &of->subject, *reference = &of->reference;
  if (rounds_inside(subject, row)) return ROUNDED_SQNR;
  if (row->counterpart >= 0) {
    int other = reference->links[row->counterpart].producer;
    if (other < 0 || !encoded_alike(of, row, other)) {
      bool rounds = any_operand(subject, row->operator_index, is_quantized) ||
                    is_quantized(stored_operand(reference, row->counterpart)) ||
                    (other >= 0 && any_operand(reference, other, is_quantized));
      return rounds ? ROUNDED_SQNR : HALF_SQNR;
    }
  }
  bool has_halves = of->allows_fp16 || is_half(stored_operand(subject, row->tensor));
  return has_halves ? HALF_SQNR : ALIKE_SQNR;
}

static void judge_output(output_row *row, const twite_tensor *tensor, const tolerances *allowed) {
  const error_sums *real = &row->total.error.real;
  double scale =
      is_quantized(description_of(tensor)) ? twite_tensor_quantization(tensor)->scales[0] : 1;
  double steps = largest_steps(&row->total, tensor);
  if (isnan(steps)) steps = largest_error(real) / scale;
  bool is_limited = !(isnan(allowed->largest) && isnan(allowed->rmse) && isnan(allowed->steps) &&
                      isnan(allowed->sqnr));
  if (is_limited && !row->total.is_measured && type_bits(twite_tensor_type(tensor))) {
    phrase_add(&row->failure, "has no reference to be held against");
  } else if (row->total.is_misshapen) {
    phrase_add(&row->failure, "differs in its size");
  } else if (real->unmatched) {
    phrase_add(&row->failure, "has a NaN or an infinity on one side only");
  } else if (largest_error(real) > allowed->largest) {
    phrase_add(&row->failure, "is off by %.4g, over the %g allowed", largest_error(real),
               allowed->largest);
  } else if (root_mean_square_error(real) > allowed->rmse) {
    phrase_add(&row->failure, "has an RMSE of %.4g, over the %g allowed",
               root_mean_square_error(real), allowed->rmse);
  } else if (is_integer_type(twite_tensor_type(tensor)) && steps > allowed->steps) {
    phrase_add(&row->failure, "is off by %.4g steps, over the %g allowed", steps, allowed->steps);
  } else if (signal_to_noise(real) < allowed->sqnr) {
    phrase_add(&row->failure, "has an SQNR of %.1f dB, under the %g required",
               signal_to_noise(real), allowed->sqnr);
  }
}

bool judge(comparison *of, const tolerances *allowed) {
  bool passed = true;
  for (int i = 0; i < of->fused.output_count; i++) {
    judge_output(&of->outputs[i], twite_runner_output(of->fused.runner, i), allowed);
    passed = passed && !*of->outputs[i].failure.text;
  }
  for (layer_row *row = of->layers; row < of->layers + of->layer_count; row++) {
    row->limit = isnan(allowed->layer_sqnr) ? usual_limit(of, row) : allowed->layer_sqnr;
    double steps = largest_steps(&row->own, side_tensor(&of->subject, row->tensor));
    bool is_rounding = steps <= allowed->layer_steps;
    row->diverges = signal_to_noise(&row->own.error.real) < row->limit && !is_rounding;
    passed = passed && !row->diverges;
  }
  return passed;
}

const layer_row *first_diverging(const comparison *of) {
  for (size_t i = 0; i < of->layer_count; i++) {
    if (of->layers[i].diverges) return &of->layers[i];
  }
  return NULL;
}

double subject_seconds(const comparison *of, const layer_row *row) {
  bool is_first = row == of->layers || row[-1].operator_index != row->operator_index;
  return is_first ? of->subject.seconds[row->operator_index] : NAN;
}

double reference_seconds(const comparison *of, const layer_row *row) {
  int op = row->counterpart < 0 ? -1 : of->reference.links[row->counterpart].producer;
  bool is_repeat = row > of->layers && row[-1].counterpart >= 0 &&
                   of->reference.links[row[-1].counterpart].producer == op;
  return op < 0 || is_repeat ? NAN : of->reference.seconds[op];
}
