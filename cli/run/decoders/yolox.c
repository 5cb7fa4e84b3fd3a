/* YOLOX gives [1, cells, 5 + classes]: a box, an objectness and the scores. The box is a centre and
 * a size in pixels, or else an offset from the cell and the logarithm of a size, both in strides.
 * With suppression built in, it gives [rows, 7]: picture, class, score, left, top, right, bottom.
 */
#include <math.h>

#include "yolo_table.h"

#define FIRST_SCORE 5
enum { PICTURE, CLASS, SCORE, LEFT, TOP, RIGHT, BOTTOM, ROW_SIZE };

static const picture_style style = {.pixels = "0..255",
                                    .is_bgr = true,
                                    .letterboxes = true,
                                    .pads_after = true,
                                    .is_aliased = true,
                                    .padding = 114};

static bool has_rows(const decoding *model) {
  return model->count == 1 && is_number_type(model->outputs->type) &&
         model->outputs->shape.rank == 2 && model->outputs->shape.dims[1] == ROW_SIZE;
}

static decoder_fit fits(const decoding *model) {
  yolo_table table;
  bool has_cells = find_yolo_table(model, false, &table) && covers_grids(model, &table, 1) &&
                   !table.prototypes && !table.point_count && table.columns > FIRST_SCORE;
  /* One row of 7 is the shape of a classifier's scores. */
  return has_cells || (has_rows(model) && model->outputs->shape.dims[0] != 1) ? FITS_AMONG_OTHERS
                                                                              : FITS_NOT;
}

static void decode_rows(const decoding *model, detections *list) {
  for (size_t entry = 0; entry < (size_t)model->outputs->shape.dims[0]; entry++) {
    double row[ROW_SIZE];
    for (size_t i = 0; i < ROW_SIZE; i++) row[i] = real_at(model->outputs, entry * ROW_SIZE + i);
    if (!(row[PICTURE] == 0 && row[SCORE] >= list->threshold && row[CLASS] >= 0 &&
          row[CLASS] <= INT32_MAX))
      continue;
    detection *box = add_detection(list, row[SCORE], (int)round(row[CLASS]), entry, (double[4]){0});
    box->left = row[LEFT] / model->width, box->right = row[RIGHT] / model->width;
    box->top = row[TOP] / model->height, box->bottom = row[BOTTOM] / model->height;
  }
  list->known = names_of(model->names, 0, 0);
}

static void add_offset_boxes(const decoding *model, const yolo_table *table, detections *list) {
  size_t entry = 0;
  for (double stride = 8; entry < table->entries; stride *= 2) {
    size_t columns = (size_t)ceil(model->width / stride),
           rows = (size_t)ceil(model->height / stride);
    for (size_t i = 0; i < rows * columns && entry < table->entries; i++, entry++) {
      double score, objectness = cell(table, entry, 4);
      if (!(objectness >= list->threshold)) continue;
      int category = best_class(table, entry, FIRST_SCORE, table->columns - FIRST_SCORE, &score);
      size_t row = i / columns;
      double box[] = {((double)(i % columns) + cell(table, entry, 0)) * stride / model->width,
                      ((double)row + cell(table, entry, 1)) * stride / model->height,
                      exp(cell(table, entry, 2)) * stride / model->width,
                      exp(cell(table, entry, 3)) * stride / model->height};
      if (score * objectness >= list->threshold)
        add_detection(list, score * objectness, category, entry, box);
    }
  }
}

static void decode(const decoding *model, detections *list) {
  yolo_table table;
  if (!find_yolo_table(model, false, &table)) {
    decode_rows(model, list);
    return;
  }
  /* Centres in pixels average half the width, and offsets about half a cell. */
  double sum = 0;
  for (size_t entry = 0; entry < table.entries; entry++) sum += cell(&table, entry, 0);
  if (sum / (double)table.entries > model->width / 4.0) {
    add_centered_boxes(model, &table, true, list);
  } else {
    add_offset_boxes(model, &table, list);
  }
  suppress_overlaps(list, model->overlap, false);
  finish_yolo(model, &table, table.columns - FIRST_SCORE, list);
}

const decoder yolox_decoder = {"yolox", fits, decode, &style, .threshold = 0.25, .overlap = 0.45};
