/* MLTS's measures for whole sequences of a speech model's first output. */
#ifndef CLI_EVALUATORS_H
#define CLI_EVALUATORS_H

#include <stdbool.h>
#include <stddef.h>

#define MAX_MEASURES 2

/* Row-major real values, with a row for each step. */
typedef struct step_table {
  const double *expected, *actual;
  size_t steps, width;
} step_table;

typedef struct sequence_measure {
  const char *name; /* of its greatest value over the sequences */
  double limit;
  double (*of)(const step_table *outputs); /* infinite for outputs that are not numbers */
} sequence_measure;

typedef struct evaluator {
  const char *name;
  size_t least_width;
  bool denormalizes; /* by a mean and a deviation for each column, if the list gives them */
  sequence_measure measures[MAX_MEASURES]; /* those that are left over have no name */
} evaluator;

/* NULL for an unknown name. */
const evaluator *find_evaluator(const char *name);

#endif
