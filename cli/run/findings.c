#include "findings.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "session/image.h"

/* The length of a list of scores such as [N], [batch,N] or [batch,1,1,N]; 0 for other tensors. */
static size_t class_count(array values) {
  size_t classes = 0;
  for (int d = values.shape.rank > 1; d < values.shape.rank; d++) {
    if (values.shape.dims[d] == 1) continue;
    if (classes) return 0;
    classes = (size_t)values.shape.dims[d];
  }
  return is_number_type(values.type) && shape_count(values.shape) ? classes : 0;
}

static bool read_mask(naming *source, int position, finding *output) {
  bool is_numbered = holds_classes(output->values, output->plane);
  if (!is_numbered && output->plane.channels == 1) return true;
  size_t count =
      is_numbered ? argmax_classes(source->open, output->source) : output->plane.channels;
  output->known = is_numbered ? names_of_either(source, position, count, count)
                              : names_of(source, position, count);
  if (source->open->output_count == 1 && !naming_fits(source, count)) return false;
  if (!output->known.names && !(is_numbered && count)) return true;
  int32_t *classes = classify_pixels(output->values, output->plane, 0);
  output->shares =
      count_classes(classes, output->plane.width * output->plane.height, &output->share_count);
  free(classes);
  for (size_t i = 0; source->is_used && !count && i < output->share_count; i++) {
    if (output->shares[i].category != (int32_t)output->known.count) continue;
    return fail(
        "%s has %zu labels, but the mask has class %zu too; if its class 0 is the background, "
        "add a first line for that",
        source->path, output->known.count, output->known.count);
  }
  return true;
}

static bool read_scores(naming *source, int position, size_t classes, double threshold,
                        finding *output) {
  output->known = names_of(source, position, classes);
  if (source->open->output_count == 1 && !naming_fits(source, classes)) return false;
  twite_port_metadata said = session_metadata(source->open, false, position);
  if (!output->known.names && !is_softmax(output->source) && !said.calibration_file) return true;
  output->ranked_classes = classes;
  output->threshold = isnan(threshold) && said.has_threshold ? said.threshold : threshold;
  output->scores = array_reals(output->values);
  for (size_t i = 0; said.calibration_file && i < shape_count(output->values.shape); i++) {
    output->scores[i] = calibrated(source, position, i % classes, output->scores[i]);
  }
  return true;
}

static bool takes_planar_image(const session *open) {
  image_layout axes;
  return find_image_layout(shape_of(twite_runner_input(open->runner, 0)), &axes) &&
         has_channels_first(axes);
}

static bool read_output(naming *source, int position, double threshold, finding *output) {
  size_t classes = class_count(output->values);
  output->is_map = find_map(output->values, takes_planar_image(source->open), &output->plane);
  if (classes) return read_scores(source, position, classes, threshold, output);
  return !output->is_map || read_mask(source, position, output);
}

bool interpret(const outcome *result, naming *source, finding_options asked, findings *found) {
  session *open = source->open;
  *found = (findings){
      open,
      result->windows,
      (size_t)asked.top,
      result->count,
      allocate((size_t)result->count, sizeof *found->outputs),
      decode_outputs(asked.decoder, source, result->values, asked.threshold, asked.overlap),
      NULL};
  for (int i = 0; i < found->count; i++) {
    found->outputs[i] = (finding){.tensor = twite_runner_output(open->runner, i),
                                  .values = result->values[i],
                                  .is_mean = result->is_mean[i],
                                  .is_state = is_fed_back(asked.loops, i),
                                  .source = producer_of(open, i)};
    if (found->boxes.is_detector || found->outputs[i].is_state) continue;
    if (!read_output(source, i, asked.threshold, &found->outputs[i])) return false;
  }
  return true;
}

void findings_free(findings *found) {
  for (int i = 0; i < found->count; i++) {
    free(found->outputs[i].known.names);
    free(found->outputs[i].shares);
    free(found->outputs[i].scores);
  }
  free(found->outputs);
  detections_free(&found->boxes);
}

static bool outranks(double score, double earlier) {
  return score > earlier || (isnan(earlier) && !isnan(score));
}

static size_t *rank_classes(const double *scores, size_t classes, size_t count) {
  size_t *best = allocate(count + 1, sizeof *best);
  for (size_t i = 0; i < classes; i++) {
    size_t place = i < count ? i : count;
    for (; place > 0 && outranks(scores[i], scores[best[place - 1]]); place--) {
      best[place] = best[place - 1];
    }
    best[place] = i;
  }
  return best;
}

size_t *best_classes(const finding *output, const double *row, size_t top, size_t *count) {
  *count = top < output->ranked_classes ? top : output->ranked_classes;
  size_t *best = rank_classes(row, output->ranked_classes, *count);
  while (*count && !isnan(output->threshold) && !(row[best[*count - 1]] >= output->threshold))
    --*count;
  return best;
}

phrase class_text(class_names known, double category) {
  phrase text = {0};
  if (name_at(known, category)) {
    phrase_add(&text, "%.200s", name_at(known, category));
  } else {
    phrase_add(&text, "class %.0f", category);
  }
  return text;
}

statistics statistics_of(const double *values, size_t count) {
  statistics found = {count, count, 0, 0};
  for (size_t i = 0; i < count; i++) {
    if (isnan(values[i])) {
      found.nans++;
      continue;
    }
    if (found.lowest == count || values[i] < values[found.lowest]) found.lowest = i;
    if (found.highest == count || values[i] > values[found.highest]) found.highest = i;
    found.mean += values[i];
  }
  found.mean = found.nans < count ? found.mean / (double)(count - found.nans) : NAN;
  return found;
}
