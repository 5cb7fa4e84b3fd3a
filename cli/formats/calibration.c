#include "calibration.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "labels.h"

#define TINY_SCORE 1e-16 /* stands in for 0 in a logarithm */

typedef struct sigmoid {
  bool is_given;
  double scale, slope, offset, least_score;
} sigmoid;

/* A line is blank, or "scale,slope,offset" with an optional least score. */
static bool parse_line(const char *line, sigmoid *parsed) {
  double *fields[] = {&parsed->scale, &parsed->slope, &parsed->offset, &parsed->least_score};
  *parsed = (sigmoid){.is_given = *line, .least_score = -INFINITY};
  for (size_t i = 0; parsed->is_given && i < COUNT(fields); i++) {
    char *end;
    *fields[i] = strtod(line, &end);
    if (end == line || !isfinite(*fields[i])) return false;
    if (*end != ',') return !*end && i >= 2;
    line = end + 1;
  }
  return !parsed->is_given;
}

bool calibration_parse(const char *path, bytes file, const twite_port_metadata *metadata,
                       calibration *parsed) {
  labels rows;
  bool done = labels_parse(path, file, &rows);
  *parsed = (calibration){metadata->score_transform, metadata->default_score,
                          allocate(rows.line_count, sizeof(sigmoid)), rows.line_count};
  for (size_t i = 0; done && i < rows.line_count; i++) {
    done = parse_line(rows.lines[i], &parsed->sigmoids[i]) ||
           fail("the model's score calibration, '%s', is damaged at line %zu", path, i + 1);
  }
  labels_free(&rows);
  return done;
}

double calibrate(const calibration *by, size_t category, double score) {
  if (!by->sigmoids) return score;
  const sigmoid *own = category < by->count ? &by->sigmoids[category] : NULL;
  if (!own || !own->is_given || score < own->least_score) return by->default_score;
  double x = by->transform == TWITE_SCORE_AS_IS ? score : log(fmax(score, TINY_SCORE));
  if (by->transform == TWITE_SCORE_LOGIT) x -= log(fmax(1 - score, TINY_SCORE));
  return own->scale / (1 + exp(-(own->slope * x + own->offset)));
}
