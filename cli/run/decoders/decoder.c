#include "decoder.h"

#include <math.h>
#include <stdlib.h>

#include "session/image.h"

extern const decoder ssd_decoder, yolo_decoder, yolo_pose_decoder, yolo26_decoder, yolov5_decoder,
    yolox_decoder, face_decoder, palm_decoder, movenet_decoder, landmarks_decoder;

/* These are in the order of DECODER_NAMES, after its first two. */
enum { DECODER_AUTO, DECODER_NONE, FIRST_DECODER };
static const decoder *const decoders[] = {
    &ssd_decoder,   &yolo_decoder, &yolo_pose_decoder, &yolo26_decoder,  &yolov5_decoder,
    &yolox_decoder, &face_decoder, &palm_decoder,      &movenet_decoder, &landmarks_decoder};

static decoding view_model(naming *names, const array *outputs, region *shown) {
  session *open = names->open;
  decoding model = {.open = open, .names = names, .count = open->output_count, .outputs = outputs};
  *shown = (region){0, 0, 1, 1};
  for (int i = 0; !model.width && i < open->input_count; i++) {
    const twite_tensor *input = twite_runner_input(open->runner, i);
    image_layout axes;
    if (!find_image_layout(shape_of(input), &axes)) continue;
    model.width = shape_of(input).dims[axes.x];
    model.height = shape_of(input).dims[axes.y];
    if (open->inputs[i].image.samples) *shown = open->inputs[i].shown;
  }
  return model;
}

static decoder_fit fit_of(const decoder *tried, const decoding *model) {
  return model->width || !tried->style ? tried->fits(model) : FITS_NOT;
}

static decoder_fit find_best(const decoding *model, decoder_choice *choice) {
  decoder_fit best = FITS_AMONG_OTHERS;
  for (size_t i = 0; i < COUNT(decoders); i++) {
    decoder_fit fit = fit_of(decoders[i], model);
    if (fit > best) best = fit, choice->taken = decoders[i];
    if (fit == FITS_NOT) continue;
    phrase_add(&choice->candidates, "%s--decoder %s", *choice->candidates.text ? " or " : "",
               decoders[i]->name);
  }
  return best;
}

bool choose_decoder(naming *names, int asked, decoder_choice *choice) {
  session *open = names->open;
  *choice = (decoder_choice){0};
  if (asked == DECODER_NONE) return true;
  bool is_shaped = false;
  for (int i = 0; i < open->input_count; i++) is_shaped |= open->inputs[i].is_shaped;
  if (is_shaped) twite_runner_prepare(open->runner, NULL); /* The first run reports a failure. */
  array *outputs = allocate((size_t)open->output_count, sizeof *outputs);
  for (int i = 0; i < open->output_count; i++)
    outputs[i] = description_of(twite_runner_output(open->runner, i));
  decoding model = view_model(names, outputs, &(region){0});
  decoder_fit fit = find_best(&model, choice);
  if (asked != DECODER_AUTO) {
    choice->taken = decoders[asked - FIRST_DECODER];
    fit = fit_of(choice->taken, &model) ? FITS_AS_STATED : FITS_NOT;
  }
  free(outputs);
  if (fit == FITS_NOT) {
    return fail("the outputs of %s do not fit --decoder %s%s%s", open->path, choice->taken->name,
                *choice->candidates.text ? "; they do fit " : "", choice->candidates.text);
  }
  if (fit != FITS_AS_STATED && *choice->candidates.text) {
    phrase_add(&open->style_hint, "\n  %s, which its outputs fit, with that family's own range",
               choice->candidates.text);
  }
  if (!choice->taken || !choice->taken->style) return true;
  choice->style = *choice->taken->style;
  if (fit != FITS_AS_STATED) choice->style.pixels = NULL;
  open->style = &choice->style;
  return true;
}

detections decode_outputs(const decoder *taken, naming *names, const array *outputs,
                          double threshold, double overlap) {
  region shown;
  decoding model = view_model(names, outputs, &shown);
  if (!taken || !fit_of(taken, &model)) return (detections){0};
  for (int i = 0; isnan(threshold) && i < model.count; i++) {
    twite_port_metadata said = session_metadata(model.open, false, i);
    if (said.has_threshold) threshold = said.threshold;
  }
  model.overlap = isnan(overlap) ? taken->overlap : overlap;
  detections list = {.is_detector = true,
                     .threshold = isnan(threshold) ? taken->threshold : threshold};
  taken->decode(&model, &list);
  sort_detections(&list);
  place_detections(&list, shown);
  return list;
}

int output_sized(const decoding *model, size_t count) {
  for (int i = 0; i < model->count; i++) {
    if (is_number_type(model->outputs[i].type) && shape_count(model->outputs[i].shape) == count)
      return i;
  }
  return -1;
}

int output_shaped(const decoding *model, int32_t rows, int32_t columns) {
  shape wanted = shape_squeezed((shape){2, {rows, columns}});
  for (int i = 0; i < model->count; i++) {
    const array *output = &model->outputs[i];
    if (is_number_type(output->type) && shape_equal(shape_squeezed(output->shape), wanted))
      return i;
  }
  return -1;
}

double real_at(const array *values, size_t i) {
  if (values->type == TWITE_FLOAT32) return ((const float *)values->data)[i];
  return dequantize(values, i, stored_value(values->type, values->data, i));
}

double sigmoid_of(double logit) { return 1 / (1 + exp(-logit)); }
