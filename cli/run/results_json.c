#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "results.h"

#define MOST_LISTED_VALUES 100000 /* -o serves for more */
#define MASK_DETAIL 4 /* pixels for each cell of a prototype, which gives the input's own size */

static json_t *json_string_element(twite_string string) {
  json_t *value = json_stringn(string.size ? string.bytes : "", string.size);
  if (value) return value;
  char *text = printable_bytes(string.bytes, string.size);
  value = json_string(text);
  free(text);
  return value;
}

static json_t *json_float(twite_type type, double value) {
  return part_type(type) == TWITE_FLOAT64 ? json_exact_number(value) : json_number(value);
}

static json_t *json_element(array values, const double *reals, size_t i) {
  if (values.type == TWITE_STRING) return json_string_element(((twite_string *)values.data)[i]);
  if (values.type == TWITE_BOOL) return json_boolean(reals[i] != 0);
  if (is_complex_type(values.type)) {
    twite_type part = part_type(values.type);
    return json_pack("[oo]", json_float(part, stored_value(part, values.data, 2 * i)),
                     json_float(part, stored_value(part, values.data, 2 * i + 1)));
  }
  if (values.quantization.count || !is_integer_type(values.type))
    return json_float(values.type, reals[i]);
  if (values.type == TWITE_UINT64) return json_count(((uint64_t *)values.data)[i]);
  return json_integer(values.type == TWITE_INT64 ? ((int64_t *)values.data)[i]
                                                 : (json_int_t)reals[i]);
}

static json_t *json_class(const char *measure, double amount, double category, class_names known) {
  return json_pack("{sI so so}", "class", (json_int_t)category, "label",
                   json_text(name_at(known, category)), measure, json_number(amount));
}

static json_t *json_rankings(const finding *output, size_t top) {
  json_t *rows = json_array();
  const double *end = output->scores + shape_count(output->values.shape);
  for (const double *row = output->scores; row < end; row += output->ranked_classes) {
    size_t count, *best = best_classes(output, row, top, &count);
    json_t *ranking = json_array();
    for (size_t i = 0; i < count; i++) {
      json_array_append_new(ranking,
                            json_class("score", row[best[i]], (double)best[i], output->known));
    }
    json_array_append_new(rows, ranking);
    free(best);
  }
  return rows;
}

static json_t *json_shares(const finding *output) {
  json_t *list = json_array();
  for (size_t i = 0; i < output->share_count; i++) {
    class_share each = output->shares[i];
    json_array_append_new(list, json_class("share", each.share, each.category, output->known));
  }
  return list;
}

/* Doubles cannot tell large 64-bit integers apart, so those are compared as they are stored. */
static void find_exact_extremes(array values, statistics *found) {
  bool is_signed = values.type == TWITE_INT64;
  if (!is_signed && values.type != TWITE_UINT64) return;
  const uint64_t *stored = values.data, bias = (uint64_t)is_signed << 63;
  for (size_t i = 0, count = shape_count(values.shape); i < count; i++) {
    if ((stored[i] ^ bias) < (stored[found->lowest] ^ bias)) found->lowest = i;
    if ((stored[i] ^ bias) > (stored[found->highest] ^ bias)) found->highest = i;
  }
}

static json_t *json_extreme(array values, const double *reals, size_t i) {
  return is_integer_type(values.type) ? json_element(values, reals, i)
                                      : json_float(values.type, reals[i]);
}

static void add_values(json_t *object, array values) {
  size_t count = shape_count(values.shape);
  double *reals = array_reals(values);
  if (is_number_type(values.type)) {
    statistics found = statistics_of(reals, count);
    if (found.nans < count) {
      find_exact_extremes(values, &found);
      json_object_set_new(object, "min", json_extreme(values, reals, found.lowest));
      json_object_set_new(object, "max", json_extreme(values, reals, found.highest));
      json_object_set_new(object, "mean", json_number(found.mean));
    }
    json_object_set_new(object, "nans", json_count(found.nans));
  }
  bool is_listed =
      count <= MOST_LISTED_VALUES && (is_number_type(values.type) || values.type == TWITE_STRING);
  json_t *list = is_listed ? json_array() : json_null();
  for (size_t i = 0; is_listed && i < count; i++)
    json_array_append_new(list, json_element(values, reals, i));
  json_object_set_new(object, "values", list);
  free(reals);
}

static json_t *json_output(const findings *found, int position, bool is_brief) {
  const finding *output = &found->outputs[position];
  json_t *object = is_brief
                       ? json_pack("{so}", "name", json_text(twite_tensor_name(output->tensor)))
                       : json_tensor(output->tensor);
  if (!is_brief)
    json_object_set_new(object, "alias", json_text(session_alias(found->open, false, position)));
  if (found->windows > 1) json_object_set_new(object, "averaged", json_boolean(output->is_mean));
  if (output->ranked_classes) json_object_set_new(object, "top", json_rankings(output, found->top));
  if (output->shares) json_object_set_new(object, "classes", json_shares(output));
  bool is_interpreted =
      output->ranked_classes || output->shares || output->is_state || found->boxes.is_detector;
  if (!is_brief || !is_interpreted) add_values(object, output->values);
  return object;
}

static json_t *json_points(const detections *boxes, const detection *owner) {
  json_t *list = json_array();
  for (size_t i = 0; i < boxes->point_count; i++) {
    keypoint point = owner->points[i];
    json_array_append_new(list, json_pack("{ss* so so so*}", "name", point_name(boxes, i), "x",
                                          json_number(point.x), "y", json_number(point.y), "score",
                                          isnan(point.score) ? NULL : json_number(point.score)));
  }
  return list;
}

/* The runs go along the rows of the picture, and start with one that is outside the mask. */
static json_t *json_mask(const detections *boxes, const detection *owner) {
  size_t width =
      (size_t)fmax(round(MASK_DETAIL * (double)boxes->mask_width * boxes->shown.width), 1);
  size_t height =
      (size_t)fmax(round(MASK_DETAIL * (double)boxes->mask_height * boxes->shown.height), 1);
  json_t *runs = json_array();
  size_t length = 0, covered = 0;
  for (size_t y = 0; y < height; y++) {
    for (size_t x = 0; x < width; x++, length++) {
      bool covers = mask_covers(boxes, owner, ((double)x + 0.5) / (double)width,
                                ((double)y + 0.5) / (double)height);
      covered += covers;
      if (covers == json_array_size(runs) % 2) continue;
      json_array_append_new(runs, json_count(length));
      length = 0;
    }
  }
  json_array_append_new(runs, json_count(length));
  return json_pack("{sf so so so}", "share", (double)covered / (double)(width * height), "width",
                   json_count(width), "height", json_count(height), "runs", runs);
}

static json_t *json_detections(const detections *boxes) {
  json_t *list = json_array();
  for (size_t i = 0; i < boxes->count; i++) {
    const detection *box = &boxes->found[i];
    json_t *object = json_class("score", box->score, box->category, boxes->known);
    json_object_set_new(object, "box",
                        json_pack("{sf sf sf sf}", "left", box->left, "top", box->top, "right",
                                  box->right, "bottom", box->bottom));
    if (box->points) json_object_set_new(object, "keypoints", json_points(boxes, box));
    if (box->mask) json_object_set_new(object, "mask", json_mask(boxes, box));
    json_array_append_new(list, object);
  }
  return list;
}

static json_t *json_timeline(const findings *found) {
  json_t *list = json_array();
  for (size_t i = 0; i < found->heard->count; i++) {
    event each = found->heard->events[i];
    json_t *object =
        json_pack("{sf sf si}", "start", each.start, "end", each.end, "output", each.output);
    json_object_update_new(object, json_class("score", each.score, (double)each.category,
                                              found->outputs[each.output].known));
    json_array_append_new(list, object);
  }
  return list;
}

void add_results(json_t *run, const findings *found, bool is_brief) {
  json_t *outputs = json_array();
  for (int i = 0; i < found->count; i++)
    json_array_append_new(outputs, json_output(found, i, is_brief));
  if (!is_brief) json_object_set_new(run, "windows", json_count(found->windows));
  json_object_set_new(run, "outputs", outputs);
  if (found->boxes.is_detector) {
    json_object_set_new(run, "detections", json_detections(&found->boxes));
  }
  if (found->heard) json_object_set_new(run, "timeline", json_timeline(found));
}
