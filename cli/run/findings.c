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

static void read_mask(naming *source, int position, finding *output) {
  bool is_numbered = holds_classes(output->values, output->plane);
  if (!is_numbered && output->plane.channels == 1) return;
  output->known = names_of(source, position, is_numbered ? 0 : output->plane.channels);
  if (!output->known.names && !(is_numbered && strcmp(output->source.name, "ARG_MAX") == 0)) return;
  int32_t *classes = classify_pixels(output->values, output->plane, 0);
  output->shares =
      count_classes(classes, output->plane.width * output->plane.height, &output->share_count);
  free(classes);
}

static bool takes_planar_image(const session *open) {
  image_layout axes;
  return find_image_layout(shape_of(twite_runner_input(open->runner, 0)), &axes) &&
         has_channels_first(axes);
}

static bool read_output(naming *source, int position, finding *output) {
  size_t classes = class_count(output->values);
  output->is_map = find_map(output->values, takes_planar_image(source->open), &output->plane);
  if (classes) {
    output->known = names_of(source, position, classes);
    if (source->open->output_count == 1 && !naming_fits(source, classes)) return false;
    if (output->known.names || is_softmax(output->source)) output->ranked_classes = classes;
  } else if (output->is_map) {
    read_mask(source, position, output);
  }
  return true;
}

bool interpret(const outcome *result, naming *source, finding_options asked, findings *found) {
  session *open = source->open;
  *found = (findings){open,
                      result->windows,
                      (size_t)asked.top,
                      result->count,
                      allocate((size_t)result->count, sizeof *found->outputs),
                      find_detections(open, result->values, source, asked.threshold)};
  for (int i = 0; i < found->count; i++) {
    found->outputs[i] = (finding){.tensor = twite_runner_output(open->runner, i),
                                  .values = result->values[i],
                                  .is_mean = result->is_mean[i],
                                  .source = producer_of(open, i)};
    if (!found->boxes.is_detector && !read_output(source, i, &found->outputs[i])) return false;
  }
  return true;
}

void findings_free(findings *found) {
  for (int i = 0; i < found->count; i++) {
    free(found->outputs[i].known.names);
    free(found->outputs[i].shares);
  }
  free(found->outputs);
  detections_free(&found->boxes);
}

static bool outranks(double score, double earlier) {
  return score > earlier || (isnan(earlier) && !isnan(score));
}

size_t *rank_classes(const double *scores, size_t classes, size_t count) {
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
