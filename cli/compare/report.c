#include "report.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/json.h"

/* Fusing layers should change an output by far less than this SQNR stands for. */
#define FUSION_SQNR 40

const char *const figure_titles[FIGURE_COUNT] = {"largest", "RMSE", "byte RMSE", "steps", "SQNR"};

double figure_of(const finding *of, const twite_tensor *tensor, int which) {
  const difference *error = &of->error;
  if (!of->is_measured) return NAN;
  switch (which) {
    case LARGEST: return largest_error(&error->real);
    case RMSE: return root_mean_square_error(&error->real);
    case BYTE_RMSE: return error->bytes.count ? root_mean_square_error(&error->bytes) : NAN;
    case STEPS: return largest_steps(of, tensor);
    default: return signal_to_noise(&error->real);
  }
}

phrase figure_text(const finding *of, const twite_tensor *tensor, int which) {
  phrase text = {0};
  double value = figure_of(of, tensor, which);
  if (isnan(value) || (which == SQNR && value == INFINITY)) {
    phrase_add(&text, isnan(value) ? "-" : "exact");
  } else {
    phrase_add(&text, which == SQNR ? "%.1f" : which == STEPS ? "%.0f" : "%.3g", value);
  }
  return text;
}

static bool follows_unmatched_layer(const comparison *of, const layer_row *row) {
  index_list inputs = operator_inputs(&of->subject, row->operator_index);
  for (const layer_row *before = of->layers; before < row; before++) {
    for (int i = 0; !before->total.is_measured && i < inputs.count; i++) {
      if (inputs.items[i] == before->tensor) return true;
    }
  }
  return false;
}

static char *divergence_text(const comparison *of, const layer_row *row) {
  const twite_tensor *tensor = side_tensor(&of->subject, row->tensor);
  phrase why = {0};
  if (row->own.error.real.unmatched) {
    phrase_add(&why, row->own.is_misshapen ? "its result has another size"
                                           : "only one side has a NaN or an infinity");
  } else {
    phrase_add(&why, "its SQNR is %s dB, under the %g expected",
               figure_text(&row->own, tensor, SQNR).text, row->limit);
  }
  if (follows_unmatched_layer(of, row)) {
    phrase_add(&why, ". The cause may be in the layers just before it, which have no counterpart");
  }
  return format_text("The first layer that diverges is %d %s '%s': on the same inputs, %s.",
                     row->operator_index, operator_name(&of->subject, row->operator_index),
                     twite_tensor_name(tensor), why.text);
}

static char *layers_text(const comparison *of) {
  size_t judged = 0;
  for (size_t i = 0; i < of->layer_count; i++) judged += of->layers[i].own.is_measured;
  if (judged == of->layer_count) return NULL;
  return format_text(
      "%zu of %zu layers are not judged, since they have no counterpart or cannot run alone.",
      of->layer_count - judged, of->layer_count);
}

void conclude(const comparison *of, void (*say)(void *context, const char *sentence),
              void *context) {
  const layer_row *first = first_diverging(of);
  char *sentence = first ? divergence_text(of, first) : NULL;
  if (of->layer_count) say(context, first ? sentence : "No layer diverges.");
  free(sentence);
  if ((sentence = layers_text(of))) say(context, sentence);
  free(sentence);
  for (int i = 0; i < of->fused.output_count; i++) {
    const output_row *row = &of->outputs[i];
    phrase name = port_text("Output", i, twite_runner_output(of->fused.runner, i));
    phrase failure = name, fusion = name;
    phrase_add(&failure, " %s.", row->failure.text);
    if (*row->failure.text) say(context, failure.text);
    double sqnr = signal_to_noise(&row->fusion.error.real);
    phrase_add(&fusion, " changes when the layers are fused, with an SQNR of %.1f dB.", sqnr);
    if (sqnr < FUSION_SQNR) say(context, fusion.text);
  }
}

/* ---- Text ---- */

static phrase columns(const finding *of, const twite_tensor *tensor) {
  static const int widths[FIGURE_COUNT] = {9, 9, 9, 5, 6};
  phrase text = {0};
  for (int i = 0; i < FIGURE_COUNT; i++) {
    phrase_add(&text, " %*s", widths[i], of ? figure_text(of, tensor, i).text : figure_titles[i]);
  }
  return text;
}

static void print_layers(const comparison *of, bool as_own) {
  int width = (int)strlen("layer");
  for (size_t i = 0; i < of->layer_count; i++) {
    size_t length = strlen(operator_name(&of->subject, of->layers[i].operator_index));
    if (length > (size_t)width) width = length < 28 ? (int)length : 28;
  }
  print_line("%s", "");
  print_line("%*s%-43s %s", width + 8, "",
             as_own ? " each layer on the same inputs" : " each side running the whole model",
             as_own ? "     whole" : "       own");
  print_line("%6s  %-*s%s %10s  tensor", "", width, "layer", columns(NULL, NULL).text, "SQNR");
  for (const layer_row *row = of->layers; row < of->layers + of->layer_count; row++) {
    const twite_tensor *tensor = side_tensor(&of->subject, row->tensor);
    print_line("%c%5d  %-*s%s %10s  %s", row->diverges ? '!' : ' ', row->operator_index, width,
               operator_name(&of->subject, row->operator_index),
               columns(as_own ? &row->own : &row->total, tensor).text,
               figure_text(as_own ? &row->total : &row->own, tensor, SQNR).text,
               twite_tensor_name(tensor));
  }
}

static void print_sentence(void *context, const char *sentence) {
  bool *has_begun = context;
  if (!*has_begun) print_line("%s", "");
  *has_begun = true;
  print_line("%s", sentence);
}

void print_comparison(const comparison *of, bool as_own) {
  print_line("reference  %s", of->reference_title.text);
  print_line("subject    %s", of->subject_title.text);
  if (of->layer_count) print_layers(of, as_own);
  print_line("%s", "");
  print_line("output%s  tensor", columns(NULL, NULL).text);
  for (int i = 0; i < of->fused.output_count; i++) {
    const twite_tensor *tensor = twite_runner_output(of->fused.runner, i);
    print_line("%c%5d%s  %s", *of->outputs[i].failure.text ? '!' : ' ', i,
               columns(&of->outputs[i].total, tensor).text, twite_tensor_name(tensor));
  }
  conclude(of, print_sentence, &(bool){false});
}

/* ---- JSON ---- */

static json_t *number_or_null(double value) {
  return isnan(value) ? json_null() : json_number(value);
}

static json_t *finding_json(const finding *of, const twite_tensor *tensor) {
  static const char *const keys[FIGURE_COUNT] = {"max_error", "rmse", "byte_rmse", "max_steps",
                                                 "sqnr"};
  if (!of->is_measured) return json_null();
  json_t *object = json_object();
  for (int i = 0; i < FIGURE_COUNT; i++) {
    json_object_set_new(object, keys[i], number_or_null(figure_of(of, tensor, i)));
  }
  return object;
}

static json_t *indexed_tensor(const twite_tensor *tensor) {
  if (!tensor) return json_null();
  json_t *object = json_tensor(tensor);
  json_object_set_new(object, "index", json_integer(twite_tensor_index(tensor)));
  return object;
}

static json_t *layer_json(const comparison *of, const layer_row *row) {
  const twite_tensor *tensor = side_tensor(&of->subject, row->tensor);
  return json_pack("{si so so so so so so sb so so}", "node", row->operator_index, "operator",
                   json_text(operator_name(&of->subject, row->operator_index)), "tensor",
                   indexed_tensor(tensor), "reference_tensor",
                   indexed_tensor(side_tensor(&of->reference, row->counterpart)), "error",
                   finding_json(&row->total, tensor), "own_error", finding_json(&row->own, tensor),
                   "least_sqnr", json_number(row->limit), "diverges", row->diverges, "ms",
                   number_or_null(1e3 * subject_seconds(of, row)), "reference_ms",
                   number_or_null(1e3 * reference_seconds(of, row)));
}

static json_t *output_json(const comparison *of, int position) {
  const output_row *row = &of->outputs[position];
  const twite_tensor *tensor = twite_runner_output(of->fused.runner, position);
  return json_pack("{so so so so so}", "tensor", indexed_tensor(tensor), "reference_tensor",
                   indexed_tensor(twite_runner_output(of->reference.open.runner, row->counterpart)),
                   "error", finding_json(&row->total, tensor), "fusion_error",
                   finding_json(&row->fusion, tensor), "failure",
                   json_text(*row->failure.text ? row->failure.text : NULL));
}

void print_comparison_json(const comparison *of, bool passed) {
  json_t *layers = json_array(), *outputs = json_array();
  for (size_t i = 0; i < of->layer_count; i++) {
    json_array_append_new(layers, layer_json(of, &of->layers[i]));
  }
  for (int i = 0; i < of->fused.output_count; i++) {
    json_array_append_new(outputs, output_json(of, i));
  }
  const layer_row *first = first_diverging(of);
  print_json(json_pack("{so so so sb so so so}", "reference", json_text(of->reference_title.text),
                       "subject", json_text(of->subject_title.text), "runs",
                       json_count(of->run_count), "passed", passed, "first_diverging",
                       first ? layer_json(of, first) : json_null(), "outputs", outputs, "layers",
                       layers));
}
