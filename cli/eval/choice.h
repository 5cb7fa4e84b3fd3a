/* The options by which `eval` and `dump` are told what to run. */
#ifndef CLI_CHOICE_H
#define CLI_CHOICE_H

#include "mlts.h"

typedef struct trial_choice {
  text_list goldens;
  const char *data, *images, *truth;
  text_list names;
  const char *assets;
  trial_limits limits;
} trial_choice;

/* The rows that both have in their tables of options. */
#define CHOICE_OPTIONS(choice) \
  {0, "data", "DIR", "a folder for each sequence, with files input_N.* and output_N.*", \
   .text = &(choice).data}, \
      {0, "name", "NAME", "choose this model from an MLTS list", .list = &(choice).names}, \
      {0, "assets", "DIR", "where the paths of an MLTS list start (default: above models_list)", \
       .text = &(choice).assets}, \
  { \
    0, "max-sequences", "N", "stop after N sequences or images", \
        .integer = &(choice).limits.sequences, .low = 1 \
  }

/* Refuses options that contradict each other, and reads the list if the model is one. `count` is
 * the number of trials. These report their own failure. Free `list` even then. */
bool choose_trials(const arguments *given, const trial_choice *choice, mlts_list *list,
                   size_t *count);
/* The caller has set the fields of `tried` that say how to read and whether to generate. */
bool open_trial(const arguments *given, const trial_choice *choice, const mlts_list *list,
                size_t index, trial *tried);

#endif
