/* YOLO26, YOLOv10 and exports with suppression built in give finished rows, [1, rows, 6]: left,
 * top, right, bottom, score and class. */
#include <math.h>

#include "session/exporter.h"
#include "yolo_table.h"

enum { LEFT, TOP, RIGHT, BOTTOM, SCORE, CLASS, COLUMNS };

#define MOST_ROWS 1000

static bool find_table(const decoding *model, yolo_table *table) {
  if (!find_yolo_table(model, false, table) || table->entries > MOST_ROWS) return false;
  if (!stated_classes(model) && !table->prototypes &&
      table->columns == COLUMNS + 3 * coco_skeleton.point_count) {
    table->point_count = coco_skeleton.point_count;
    table->point_size = 3;
  }
  return own_columns(table) == COLUMNS;
}

static decoder_fit fits(const decoding *model) {
  if (!find_table(model, &(yolo_table){0})) return FITS_NOT;
  return *exported_task(model->open) ? FITS_AS_STATED : FITS_AMONG_OTHERS;
}

static void decode(const decoding *model, detections *list) {
  yolo_table table;
  find_table(model, &table);
  bool in_pixels =
      unit_of(&table, RIGHT, model->width) > 1 || unit_of(&table, BOTTOM, model->height) > 1;
  double across = in_pixels ? model->width : 1, down = in_pixels ? model->height : 1;
  for (size_t row = 0; row < table.entries; row++) {
    double score = cell(&table, row, SCORE), category = round(cell(&table, row, CLASS));
    if (!(score >= list->threshold && category >= 0 && category <= INT32_MAX)) continue;
    detection *box = add_detection(list, score, (int)category, row, (double[4]){0});
    box->left = cell(&table, row, LEFT) / across, box->right = cell(&table, row, RIGHT) / across;
    box->top = cell(&table, row, TOP) / down, box->bottom = cell(&table, row, BOTTOM) / down;
  }
  finish_yolo(model, &table, stated_classes(model), list);
}

const decoder yolo26_decoder = {"yolo26", fits, decode, &yolo_style, .threshold = 0.25};
