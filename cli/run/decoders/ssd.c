/* SSD and its like end in finished lists of boxes, classes and scores, and perhaps their count. */
#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "decoder.h"
#include "run/producers.h"

/* In the order of the post-process operator's outputs. */
typedef enum role { BOXES, CLASSES, SCORES, TOTAL, ROLE_COUNT } role;

typedef struct layout {
  int positions[ROLE_COUNT];     /* of the outputs, or -1 */
  int post_process;              /* the operator, or -1 */
  twite_port_metadata box_rules; /* only what it says on boxes */
} layout;

static const layout unknown = {
    {-1, -1, -1, -1}, -1, {.box_form = TWITE_BOX_SIDES, .box_order = {1, 0, 3, 2}}};

static bool is_complete(const layout *found) {
  return found->positions[BOXES] >= 0 && found->positions[CLASSES] >= 0 &&
         found->positions[SCORES] >= 0;
}

/* Converters shuffle these outputs, and metadata written for one order is wrong for another. */
static layout from_operator(const session *open) {
  layout found = unknown;
  for (int i = 0; i < open->output_count; i++) {
    producer source = producer_of(open, i);
    if (strcmp(source.name, "TFLite_Detection_PostProcess") != 0) continue;
    if (found.post_process < 0) found.post_process = source.index;
    if (source.index == found.post_process && source.output < ROLE_COUNT) {
      found.positions[source.output] = i;
    }
  }
  return found;
}

static bool mentions(const char *name, const char *word) {
  phrase lower = {0};
  phrase_add(&lower, "%s", name ? name : "");
  for (char *c = lower.text; *c; c++) *c = (char)tolower((unsigned char)*c);
  return strstr(lower.text, word);
}

static role role_named(const char *name) {
  if (mentions(name, "num") || mentions(name, "count")) return TOTAL;
  if (mentions(name, "score") || mentions(name, "confidence")) return SCORES;
  return mentions(name, "class") || mentions(name, "categor") ? CLASSES : ROLE_COUNT;
}

static layout from_metadata(session *open) {
  layout found = unknown;
  for (int i = 0; i < open->output_count; i++) {
    twite_port_metadata metadata = session_metadata(open, false, i);
    role taken = metadata.box_form           ? BOXES
                 : metadata.value_label_file ? CLASSES
                                             : role_named(metadata.name);
    if (taken == ROLE_COUNT || found.positions[taken] >= 0) continue;
    found.positions[taken] = i;
    if (taken == BOXES) found.box_rules = metadata;
  }
  return found;
}

/* As TensorFlow's Object Detection API exports them. */
static layout from_names(const session *open) {
  static const char *const names[] = {"detection_boxes", "detection_classes", "detection_scores",
                                      "num_detections"};
  layout found = unknown;
  for (int i = 0; i < open->output_count; i++) {
    const char *alias = session_alias(open, false, i);
    const char *name = twite_tensor_name(twite_runner_output(open->runner, i));
    for (role r = 0; r < ROLE_COUNT; r++) {
      if (!strcmp(name, names[r]) || (alias && !strcmp(alias, names[r]))) found.positions[r] = i;
    }
  }
  return found;
}

/* The entries of one picture, or SIZE_MAX if the shapes do not agree. */
static size_t entry_count(const layout *found, const array *outputs) {
  static const size_t widths[] = {[BOXES] = 4, [CLASSES] = 1, [SCORES] = 1};
  shape boxes = outputs[found->positions[BOXES]].shape;
  if (boxes.rank < 2 || boxes.dims[boxes.rank - 1] != 4) return SIZE_MAX;
  for (role r = 0; r < ROLE_COUNT; r++) {
    if (found->positions[r] < 0) continue;
    array values = outputs[found->positions[r]];
    if (!is_number_type(values.type)) return SIZE_MAX;
    if (r != TOTAL && shape_count(values.shape) != shape_count(boxes) / 4 * widths[r])
      return SIZE_MAX;
  }
  return shape_count(boxes) ? (size_t)boxes.dims[boxes.rank - 2] : 0;
}

static void place_box(const decoding *model, const twite_port_metadata *rules, const double *stored,
                      detection *box) {
  bool in_pixels = rules->box_in_pixels && model->width;
  double sides[2] = {in_pixels ? model->width : 1, in_pixels ? model->height : 1}, from[2], to[2];
  for (int axis = 0; axis < 2; axis++) {
    double first = stored[rules->box_order[axis]] / sides[axis];
    double second = stored[rules->box_order[axis + 2]] / sides[axis];
    from[axis] = rules->box_form == TWITE_BOX_CENTER ? first - second / 2 : first;
    to[axis] = rules->box_form == TWITE_BOX_SIDES ? second : from[axis] + second;
  }
  box->left = from[0], box->top = from[1];
  box->right = to[0], box->bottom = to[1];
}

/* Wrong metadata can name the labels on any of the outputs. */
static class_names find_names(session *open, const layout *found, naming *source) {
  int position = found->positions[CLASSES];
  for (int i = 0; i < open->output_count; i++) {
    if (session_metadata(open, false, i).value_label_file) position = i;
  }
  if (found->post_process < 0) return names_of(source, position, 0);
  int count;
  const int32_t *reads =
      twite_model_operator_inputs(open->model, open->subgraph, found->post_process, &count);
  shape scored = shape_of(twite_runner_tensor(open->runner, count > 1 ? reads[1] : -1));
  size_t columns = scored.rank ? (size_t)scored.dims[scored.rank - 1] : 0;
  /* The operator's first column is nearly always the background, which has no class number. */
  return names_of_either(source, position, columns > 1 ? columns - 1 : columns, columns);
}

static layout find_layout(session *open) {
  layout found = from_operator(open);
  if (!is_complete(&found)) found = from_metadata(open);
  return is_complete(&found) ? found : from_names(open);
}

static decoder_fit fits(const decoding *model) {
  layout found = find_layout(model->open);
  return is_complete(&found) ? FITS_AS_STATED : FITS_NOT;
}

static void decode(const decoding *model, detections *list) {
  layout found = find_layout(model->open);
  size_t entries = entry_count(&found, model->outputs);
  list->is_detector = entries != SIZE_MAX;
  if (!list->is_detector) return;
  double *values[ROLE_COUNT] = {0};
  for (role r = 0; r < ROLE_COUNT; r++) {
    if (found.positions[r] >= 0) values[r] = array_reals(model->outputs[found.positions[r]]);
  }
  list->known = find_names(model->open, &found, model->names);
  for (size_t i = 0; i < entries && (!values[TOTAL] || (double)i < round(values[TOTAL][0])); i++) {
    double category = round(values[CLASSES][i]);
    if (!(category >= 0 && category <= INT32_MAX)) continue;
    double score =
        calibrated(model->names, found.positions[SCORES], (size_t)category, values[SCORES][i]);
    if (!(score >= list->threshold)) continue;
    place_box(model, &found.box_rules, values[BOXES] + 4 * i,
              add_detection(list, score, (int)category, i, (double[4]){0}));
  }
  for (role r = 0; r < ROLE_COUNT; r++) free(values[r]);
}

const decoder ssd_decoder = {"ssd", fits, decode, .threshold = 0.5};
