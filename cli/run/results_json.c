#include <stdlib.h>
#include <string.h>

#include "results.h"

#define MOST_LISTED_VALUES 100000 /* -o serves for more */

static json_t *json_string_element(twite_string string) {
  json_t *value = json_stringn(string.size ? string.bytes : "", string.size);
  if (value) return value;
  char *text = printable_bytes(string.bytes, string.size);
  value = json_string(text);
  free(text);
  return value;
}

static json_t *json_element(array values, const double *reals, size_t i) {
  if (values.type == TWITE_STRING) return json_string_element(((twite_string *)values.data)[i]);
  if (values.type == TWITE_BOOL) return json_boolean(reals[i] != 0);
  if (is_complex_type(values.type)) {
    twite_type part = part_type(values.type);
    return json_pack("[oo]", json_number(stored_value(part, values.data, 2 * i)),
                     json_number(stored_value(part, values.data, 2 * i + 1)));
  }
  if (values.quantization.count || !is_integer_type(values.type)) return json_number(reals[i]);
  if (values.type == TWITE_UINT64) return json_count(((uint64_t *)values.data)[i]);
  return json_integer(values.type == TWITE_INT64 ? ((int64_t *)values.data)[i]
                                                 : (json_int_t)reals[i]);
}

static json_t *json_class(const char *measure, double amount, double category, class_names known) {
  return json_pack("{sI so so}", "class", (json_int_t)category, "label",
                   json_text(name_at(known, category)), measure, json_number(amount));
}

static json_t *json_rankings(const finding *output, const double *scores, size_t top) {
  size_t classes = output->ranked_classes, count = shape_count(output->values.shape);
  if (top > classes) top = classes;
  json_t *rows = json_array();
  for (const double *row = scores; row < scores + count; row += classes) {
    size_t *best = rank_classes(row, classes, top);
    json_t *ranking = json_array();
    for (size_t i = 0; i < top; i++) {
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

static void add_statistics(json_t *object, const double *reals, size_t count) {
  statistics found = statistics_of(reals, count);
  if (found.nans < count) {
    json_object_set_new(object, "min", json_number(reals[found.lowest]));
    json_object_set_new(object, "max", json_number(reals[found.highest]));
    json_object_set_new(object, "mean", json_number(found.mean));
  }
  json_object_set_new(object, "nans", json_count(found.nans));
}

static json_t *json_output(const findings *found, int position) {
  const finding *output = &found->outputs[position];
  array values = output->values;
  size_t count = shape_count(values.shape);
  double *reals = array_reals(values);
  json_t *object = json_tensor(output->tensor), *list = json_null();
  json_object_set_new(object, "alias", json_text(session_alias(found->open, false, position)));
  if (found->windows > 1) json_object_set_new(object, "averaged", json_boolean(output->is_mean));
  if (output->ranked_classes) {
    json_object_set_new(object, "top", json_rankings(output, reals, found->top));
  }
  if (output->shares) json_object_set_new(object, "classes", json_shares(output));
  if (is_number_type(values.type)) add_statistics(object, reals, count);
  if (count <= MOST_LISTED_VALUES && (is_number_type(values.type) || values.type == TWITE_STRING)) {
    list = json_array();
    for (size_t i = 0; i < count; i++) json_array_append_new(list, json_element(values, reals, i));
  }
  json_object_set_new(object, "values", list);
  free(reals);
  return object;
}

static json_t *json_detections(const detections *boxes) {
  json_t *list = json_array();
  for (const detection *box = boxes->found; box < boxes->found + boxes->count; box++) {
    json_t *object = json_class("score", box->score, box->category, boxes->known);
    json_object_set_new(object, "box",
                        json_pack("{sf sf sf sf}", "left", box->left, "top", box->top, "right",
                                  box->right, "bottom", box->bottom));
    json_array_append_new(list, object);
  }
  return list;
}

void add_results(json_t *run, const findings *found) {
  json_t *outputs = json_array();
  for (int i = 0; i < found->count; i++) json_array_append_new(outputs, json_output(found, i));
  json_object_set_new(run, "windows", json_count(found->windows));
  json_object_set_new(run, "outputs", outputs);
  if (found->boxes.is_detector) {
    json_object_set_new(run, "detections", json_detections(&found->boxes));
  }
}
