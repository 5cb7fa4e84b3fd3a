/* What the YOLO decoders share. Each model has one table with an entry for each candidate, whose
 * last columns may be keypoints, or the weights of the prototype masks in a second output. */
#ifndef CLI_YOLO_TABLE_H
#define CLI_YOLO_TABLE_H

#include "decoder.h"

typedef struct yolo_table {
  int position; /* of the output */
  const array *values;
  size_t entries, columns, entry_step, column_step;
  const array *prototypes; /* or NULL */
  size_t mask_count, point_count;
  size_t point_size; /* 2, or 3 with a score */
} yolo_table;

/* Finds the table, with its entries along the last dimension or the one before. The keypoints are
 * those that the exporter states. */
bool find_yolo_table(const decoding *model, bool entries_are_last, yolo_table *table);
/* The columns that are left for the box and the scores, or 0. */
size_t own_columns(const yolo_table *table);
double cell(const yolo_table *table, size_t entry, size_t column);

/* Whether there are `anchors` entries for each cell of a pyramid of grids over the input. */
bool covers_grids(const decoding *model, const yolo_table *table, size_t anchors);
/* The number of classes that the exporter states, or 0. */
size_t stated_classes(const decoding *model);
/* Some exports give pixels and others fractions. Taken over all entries, the greatest in a column
 * is near the input's side or near 1, so it tells which. This returns what to divide by. */
double unit_of(const yolo_table *table, size_t column, int side);

/* Returns the best of `classes` columns from `first` on, and its score. */
int best_class(const yolo_table *table, size_t entry, size_t first, size_t classes, double *score);
/* Adds the entries that start with a centre and a size, an objectness if `has_objectness`, and then
 * the scores. */
void add_centered_boxes(const decoding *model, const yolo_table *table, bool has_objectness,
                        detections *list);
/* Gives the detections their keypoints, masks and names. `classes` is 0 if it is unknown. */
void finish_yolo(const decoding *model, const yolo_table *table, size_t classes, detections *list);

#endif
