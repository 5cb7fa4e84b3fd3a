/* A model and the sequences to run it on, for `eval` and `dump`. The model's state is reset before
 * each sequence, and carries over between its steps. Each function reports its own failure. */
#ifndef CLI_TRIAL_H
#define CLI_TRIAL_H

#include "bench/timing.h"
#include "command.h"
#include "common/folders.h"
#include "dataset.h"
#include "evaluators.h"

/* Start from zeros, and free it even on failure. */
typedef struct trial {
  session open;
  read_options reading, golden_reading;
  size_t count;
  const char **inputs, **goldens; /* [sequence * ports + position]; NULL where there is no file */
  bool generates;                 /* the inputs that have no file, which otherwise hold zeros */
  dataset images;                 /* one for each sequence, or none */
  const char *labels;
  path_list owned; /* the paths that were put together for it */

  /* What only MLTS's list gives. */
  const char *name;
  double baseline_seconds, expected_top_1;
  const evaluator *judge;
  const char *mean_deviation;
} trial;

void trial_free(trial *tried);

/* These give sequences to a trial whose session is open. */

/* A sequence for each set of input files, with the [NAME=]FILE of `goldens` dealt likewise. */
bool trial_from_files(trial *tried, text_list inputs, text_list goldens);
/* A sequence for each folder within, or the folder itself, of files input_N.* and output_N.*. */
bool trial_from_folder(trial *tried, const char *folder);
/* `truth` may be NULL. */
bool trial_from_images(trial *tried, const char *folder, const char *truth, bool as_mlts);
/* Makes room for `count` sequences without files. */
void trial_reserve(trial *tried, size_t count);

typedef struct trial_limits {
  int sequences;  /* 0 for all */
  int passes;     /* over the sequences; 0 for one */
  double seconds; /* after which no sequence starts; 0 for no limit */
} trial_limits;

typedef struct trial_place {
  size_t sequence, step, step_count;
} trial_place;

/* Each function is optional, and stops the trial by failing. */
typedef struct trial_visitor {
  bool (*before_step)(void *context, trial_place at);
  bool (*after_step)(void *context, trial_place at);
  void *context;
} trial_visitor;

/* Free its `times` even on failure. */
typedef struct trial_tally {
  size_t sequences, offered; /* those that ran, and those that would have without a limit */
  series times;
} trial_tally;

bool trial_run(trial *tried, trial_limits limits, const trial_visitor *visitor, trial_tally *tally);
/* A file by which to name a sequence, or NULL. */
const char *sequence_name(const trial *tried, size_t sequence);

#endif
