/* The two ways in which `eval` scores a trial. Each runs it, adds its figures to `results`, prints
 * them if `prints`, and makes its checks. They report their own failure. */
#ifndef CLI_SCORING_H
#define CLI_SCORING_H

#include "common/verdict.h"
#include "trial.h"

/* Each is negative if there is none. */
typedef struct tolerances {
  double largest_error, mean_square_error; /* of real values */
  int steps;                               /* of an integer output's stored values */
  double top_1, top_5;                     /* in percent */
} tolerances;

typedef struct scoring {
  trial_limits limits;
  tolerances allowed;
  const char *scores; /* the name of the output that ranks the classes, or NULL */
  int label_offset;
  bool prints;

  trial_tally tally;
  json_t *results;
  verdict checks;
} scoring;

bool score_goldens(trial *tried, scoring *how);
bool score_images(trial *tried, scoring *how);

/* Runs the trial, and on success gives the figures that both ways share. */
bool run_scored(trial *tried, scoring *how, const trial_visitor *visitor);

#endif
