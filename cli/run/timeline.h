/* When each class is heard in a long sound. */
#ifndef CLI_TIMELINE_H
#define CLI_TIMELINE_H

#include "findings.h"

/* A class in consecutive windows. */
typedef struct event {
  double start, end; /* in seconds */
  double score;      /* the best of those windows */
  int output;
  size_t category;
} event;

/* Start from zeros. */
typedef struct timeline {
  event *events; /* in the order of their starts */
  size_t count;
  size_t *going; /* those that reach the latest window */
  size_t going_count;
} timeline;

/* A window counts for its best class, and for the others among its top that reach the threshold. */
void timeline_add(timeline *heard, const findings *window, double start, double end);
void timeline_free(timeline *gone);

#endif
