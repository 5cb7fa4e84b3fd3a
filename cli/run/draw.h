/* A picture of what a run produced: boxes or a mask over its input, or an output image. */
#ifndef CLI_DRAW_H
#define CLI_DRAW_H

#include "findings.h"

#define DRAWING_NAMES "auto|mask|image"

typedef enum drawing { DRAW_AUTO, DRAW_MASK, DRAW_IMAGE } drawing;

/* Reports its own failure, as when no output can be drawn. */
bool draw_results(const char *path, const findings *found, drawing asked);

#endif
