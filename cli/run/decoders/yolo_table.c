#include "yolo_table.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "run/maps.h"
#include "session/exporter.h"

#define MOST_FRACTION 4 /* A box can stick out of the picture, but not by this many sides. */
#define MOST_POINTS 1000

static bool find_prototypes(const array *values, map *plane) {
  return values->shape.rank == 4 && find_map(*values, false, plane);
}

bool find_yolo_table(const decoding *model, bool entries_are_last, yolo_table *table) {
  *table = (yolo_table){0};
  for (int i = 0; i < model->count; i++) {
    const array *output = &model->outputs[i];
    map plane;
    if (!table->prototypes && find_prototypes(output, &plane)) {
      table->prototypes = output;
      table->mask_count = plane.channels;
    } else if (!table->values && output->shape.rank == 3 && output->shape.dims[0] > 0 &&
               (is_float_type(output->type) || is_quantized(*output))) {
      table->values = output;
      table->position = i;
    } else {
      return false;
    }
  }
  if (!table->values || is_exported_transformer(model->open)) return false;
  table->entries = (size_t)table->values->shape.dims[entries_are_last ? 2 : 1];
  table->columns = (size_t)table->values->shape.dims[entries_are_last ? 1 : 2];
  table->entry_step = entries_are_last ? 1 : table->columns;
  table->column_step = entries_are_last ? table->entries : 1;
  const char *task = exported_task(model->open);
  if (strcmp(task, "pose") != 0)
    return !*task || !strcmp(task, "detect") || !strcmp(task, "segment");
  const json_t *form = json_object_get(export_notes(model->open), "kpt_shape");
  table->point_count = (size_t)json_integer_value(json_array_get(form, 0));
  table->point_size = (size_t)json_integer_value(json_array_get(form, 1));
  return !table->prototypes && table->point_count <= MOST_POINTS &&
         (table->point_size == 2 || table->point_size == 3);
}

size_t own_columns(const yolo_table *table) {
  size_t extra = table->mask_count + table->point_count * table->point_size;
  return extra < table->columns ? table->columns - extra : 0;
}

double cell(const yolo_table *table, size_t entry, size_t column) {
  return real_at(table->values, entry * table->entry_step + column * table->column_step);
}

bool covers_grids(const decoding *model, const yolo_table *table, size_t anchors) {
  static const int strides[][2] = {{8, 32}, {8, 64}, {4, 32}, {16, 32}};
  for (size_t i = 0; i < COUNT(strides); i++) {
    if (model->width < strides[i][1] || model->height < strides[i][1]) continue;
    size_t cells = 0;
    for (int stride = strides[i][0]; stride <= strides[i][1]; stride *= 2) {
      cells +=
          (size_t)((model->width - 1) / stride + 1) * (size_t)((model->height - 1) / stride + 1);
    }
    if (cells * anchors == table->entries) return true;
  }
  return false;
}

size_t stated_classes(const decoding *model) {
  const json_t *names = json_object_get(export_notes(model->open), "names");
  return json_object_size(names) + json_array_size(names);
}

double unit_of(const yolo_table *table, size_t column, int side) {
  for (size_t entry = 0; entry < table->entries; entry++) {
    if (cell(table, entry, column) > MOST_FRACTION) return side;
  }
  return 1;
}

int best_class(const yolo_table *table, size_t entry, size_t first, size_t classes, double *score) {
  size_t best = 0;
  *score = -INFINITY;
  for (size_t c = 0; c < classes; c++) {
    double own = cell(table, entry, first + c);
    if (own > *score) *score = own, best = c;
  }
  return (int)best;
}

void add_centered_boxes(const decoding *model, const yolo_table *table, bool has_objectness,
                        detections *list) {
  double units[] = {unit_of(table, 0, model->width), unit_of(table, 1, model->height)};
  size_t first = 4 + has_objectness;
  for (size_t entry = 0; entry < table->entries; entry++) {
    double objectness = has_objectness ? cell(table, entry, 4) : 1, score, box[4];
    if (!(objectness >= list->threshold)) continue;
    int category = best_class(table, entry, first, own_columns(table) - first, &score);
    if (!(score * objectness >= list->threshold)) continue;
    for (size_t i = 0; i < 4; i++) box[i] = cell(table, entry, i) / units[i % 2];
    add_detection(list, score * objectness, category, entry, box);
  }
}

static void add_keypoints(const decoding *model, const yolo_table *table, detections *list) {
  size_t first = own_columns(table);
  double across = unit_of(table, first, model->width),
         down = unit_of(table, first + 1, model->height);
  list->point_count = table->point_count;
  if (list->point_count == coco_skeleton.point_count) list->joints = &coco_skeleton;
  for (size_t d = 0; d < list->count; d++) {
    keypoint *points = add_points(list, &list->found[d]);
    for (size_t i = 0, entry = list->found[d].entry, at = first; i < list->point_count;
         i++, at += table->point_size) {
      points[i] = (keypoint){cell(table, entry, at) / across, cell(table, entry, at + 1) / down,
                             table->point_size == 3 ? cell(table, entry, at + 2) : NAN};
    }
  }
}

/* A mask counts only within its box, so only the cells that reach into that are summed. */
static void add_mask(const yolo_table *table, map plane, detection *box) {
  double *weights = allocate(plane.channels, sizeof *weights);
  for (size_t c = 0; c < plane.channels; c++)
    weights[c] = cell(table, box->entry, own_columns(table) + c);
  box->mask = allocate(plane.width * plane.height, sizeof *box->mask);
  for (size_t p = 0; p < plane.width * plane.height; p++) {
    size_t row = p / plane.width;
    double x = (double)(p % plane.width), y = (double)row, sum = 0;
    if (x + 2 < box->left * (double)plane.width || x - 1 > box->right * (double)plane.width ||
        y + 2 < box->top * (double)plane.height || y - 1 > box->bottom * (double)plane.height) {
      continue;
    }
    for (size_t c = 0; c < plane.channels; c++) {
      sum += weights[c] * real_at(table->prototypes, p * plane.pixel_step + c * plane.channel_step);
    }
    box->mask[p] = (float)sum;
  }
  free(weights);
}

void finish_yolo(const decoding *model, const yolo_table *table, size_t classes, detections *list) {
  list->known = names_of(model->names, table->position, classes);
  if (table->point_count) add_keypoints(model, table, list);
  map plane;
  if (!table->prototypes || !find_prototypes(table->prototypes, &plane)) return;
  list->mask_width = plane.width;
  list->mask_height = plane.height;
  for (size_t i = 0; i < list->count; i++) add_mask(table, plane, &list->found[i]);
}
