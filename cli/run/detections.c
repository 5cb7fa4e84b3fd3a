#include "detections.h"

#include <math.h>
#include <stdlib.h>

#include "common/growth.h"

#define MOST_KEPT 300 /* as in Ultralytics; it also bounds the time that suppression takes */

detection *add_detection(detections *list, double score, int category, size_t entry,
                         const double box[4]) {
  detection added = {score,
                     category,
                     box[0] - box[2] / 2,
                     box[1] - box[3] / 2,
                     box[0] + box[2] / 2,
                     box[1] + box[3] / 2,
                     entry,
                     NULL,
                     NULL};
  APPEND(list->found, list->count, added);
  return &list->found[list->count - 1];
}

keypoint *add_points(const detections *list, detection *owner) {
  return owner->points = allocate(list->point_count, sizeof *owner->points);
}

void enclose_points(const detections *list, detection *owner) {
  owner->left = owner->top = INFINITY;
  owner->right = owner->bottom = -INFINITY;
  for (const keypoint *point = owner->points; point < owner->points + list->point_count; point++) {
    owner->left = fmin(owner->left, point->x), owner->right = fmax(owner->right, point->x);
    owner->top = fmin(owner->top, point->y), owner->bottom = fmax(owner->bottom, point->y);
  }
}

void name_only_class(detections *list, const char *name) {
  list->known = (class_names){allocate(1, sizeof name), 1};
  list->known.names[0] = name;
}

static int best_first(const void *first, const void *second) {
  const detection *a = first, *b = second;
  if (a->score != b->score) return a->score > b->score ? -1 : 1;
  return a->entry < b->entry ? -1 : 1;
}

void sort_detections(detections *list) {
  if (list->count) qsort(list->found, list->count, sizeof *list->found, best_first);
}

static double area_of(const detection *box) {
  return (box->right - box->left) * (box->bottom - box->top);
}

static double overlap_of(const detection *a, const detection *b) {
  double width = fmin(a->right, b->right) - fmax(a->left, b->left);
  double height = fmin(a->bottom, b->bottom) - fmax(a->top, b->top);
  return width > 0 && height > 0 ? width * height / (area_of(a) + area_of(b) - width * height) : 0;
}

static void move_towards(detection *mean, const detection *box, double share, size_t point_count) {
  mean->left += share * (box->left - mean->left), mean->right += share * (box->right - mean->right);
  mean->top += share * (box->top - mean->top), mean->bottom += share * (box->bottom - mean->bottom);
  for (size_t i = 0; mean->points && i < point_count; i++) {
    mean->points[i].x += share * (box->points[i].x - mean->points[i].x);
    mean->points[i].y += share * (box->points[i].y - mean->points[i].y);
  }
}

void suppress_overlaps(detections *list, double overlap, bool blends) {
  sort_detections(list);
  detection *all = list->found;
  size_t kept = 0;
  for (; kept < list->count && kept < MOST_KEPT; kept++) {
    detection best = all[kept];
    double weight = best.score;
    size_t left = kept + 1;
    for (size_t i = left; i < list->count; i++) {
      if (all[i].category != best.category || !(overlap_of(&best, &all[i]) > overlap)) {
        all[left++] = all[i];
        continue;
      }
      weight += all[i].score;
      if (blends && weight > 0)
        move_towards(&all[kept], &all[i], all[i].score / weight, list->point_count);
      free(all[i].points);
    }
    list->count = left;
  }
  while (list->count > kept) free(all[--list->count].points);
}

static double unit(double value) { return fmin(fmax(value, 0), 1); }

void place_detections(detections *list, region shown) {
  list->shown = shown;
  for (size_t d = 0; d < list->count; d++) {
    detection *box = &list->found[d];
    box->left = unit((box->left - shown.left) / shown.width);
    box->right = unit((box->right - shown.left) / shown.width);
    box->top = unit((box->top - shown.top) / shown.height);
    box->bottom = unit((box->bottom - shown.top) / shown.height);
    for (size_t i = 0; box->points && i < list->point_count; i++) {
      box->points[i].x = (box->points[i].x - shown.left) / shown.width;
      box->points[i].y = (box->points[i].y - shown.top) / shown.height;
    }
  }
}

/* The logits are interpolated, so that the mask's edge is smooth at any size. */
bool mask_covers(const detections *list, const detection *owner, double x, double y) {
  if (x < owner->left || x > owner->right || y < owner->top || y > owner->bottom) return false;
  double width = (double)list->mask_width, height = (double)list->mask_height;
  x = fmin(fmax((list->shown.left + x * list->shown.width) * width - 0.5, 0), width - 1);
  y = fmin(fmax((list->shown.top + y * list->shown.height) * height - 0.5, 0), height - 1);
  const float *above = owner->mask + (size_t)y * list->mask_width;
  const float *below = owner->mask + (size_t)ceil(y) * list->mask_width;
  size_t left = (size_t)x, right = (size_t)ceil(x);
  double across = x - floor(x), down = y - floor(y);
  return (1 - down) * ((1 - across) * above[left] + across * above[right]) +
             down * ((1 - across) * below[left] + across * below[right]) >
         0;
}

const char *point_name(const detections *list, size_t point) {
  return list->joints ? list->joints->names[point] : NULL;
}

void detections_free(detections *list) {
  for (size_t i = 0; i < list->count; i++) {
    free(list->found[i].points);
    free(list->found[i].mask);
  }
  free(list->found);
  free(list->known.names);
}
