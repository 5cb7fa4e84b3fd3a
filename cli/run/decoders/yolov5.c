/* YOLOv5 gives [1, 3 * cells, 5 + classes]: a centre, a size, an objectness and the scores. */
#include "session/exporter.h"
#include "yolo_table.h"

#define ANCHORS 3
#define FIRST_SCORE 5

static decoder_fit fits(const decoding *model) {
  yolo_table table;
  if (!find_yolo_table(model, false, &table) || !covers_grids(model, &table, ANCHORS) ||
      own_columns(&table) <= FIRST_SCORE) {
    return FITS_NOT;
  }
  return FIRST_SCORE + stated_classes(model) == own_columns(&table) ? FITS_AS_STATED
                                                                    : FITS_BY_SHAPE;
}

static void decode(const decoding *model, detections *list) {
  yolo_table table;
  find_yolo_table(model, false, &table);
  add_centered_boxes(model, &table, true, list);
  suppress_overlaps(list, model->overlap, false);
  finish_yolo(model, &table, own_columns(&table) - FIRST_SCORE, list);
}

const decoder yolov5_decoder = {"yolov5",          fits,           decode, &yolo_style,
                                .threshold = 0.25, .overlap = 0.45};
