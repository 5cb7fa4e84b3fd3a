/* YOLOv8, YOLO11 and their like give [1, 4 + classes, cells]: a centre, a size and the scores. */
#include "session/exporter.h"
#include "yolo_table.h"

#define BOX 4

/* Some converters transpose the table. */
static bool find_table(const decoding *model, yolo_table *table) {
  for (int entries_are_last = 1; entries_are_last >= 0; entries_are_last--) {
    if (find_yolo_table(model, entries_are_last, table) && covers_grids(model, table, 1) &&
        own_columns(table) > BOX) {
      return true;
    }
  }
  return false;
}

static decoder_fit fits(const decoding *model) {
  yolo_table table;
  if (!find_table(model, &table)) return FITS_NOT;
  if (BOX + stated_classes(model) == own_columns(&table)) return FITS_AS_STATED;
  return table.prototypes ? FITS_BY_SHAPE : FITS_AMONG_OTHERS;
}

static void decode_table(const decoding *model, const yolo_table *table, detections *list) {
  add_centered_boxes(model, table, false, list);
  suppress_overlaps(list, model->overlap, false);
  finish_yolo(model, table, own_columns(table) - BOX, list);
}

static void decode(const decoding *model, detections *list) {
  yolo_table table;
  if (find_table(model, &table)) decode_table(model, &table, list);
}

/* A pose model that states nothing has one class, and a score for each keypoint. */
static bool find_pose_table(const decoding *model, yolo_table *table) {
  if (!find_table(model, table) || table->prototypes) return false;
  if (table->point_count) return true;
  table->point_size = 3;
  table->point_count = (table->columns - BOX - 1) / 3;
  return table->point_count && own_columns(table) == BOX + 1;
}

static decoder_fit fits_pose(const decoding *model) {
  return find_pose_table(model, &(yolo_table){0}) ? FITS_AMONG_OTHERS : FITS_NOT;
}

static void decode_pose(const decoding *model, detections *list) {
  yolo_table table;
  if (find_pose_table(model, &table)) decode_table(model, &table, list);
}

const decoder yolo_decoder = {"yolo", fits, decode, &yolo_style, .threshold = 0.25, .overlap = 0.7};
const decoder yolo_pose_decoder = {"yolo-pose", fits_pose,         decode_pose,
                                   &yolo_style, .threshold = 0.25, .overlap = 0.7};
