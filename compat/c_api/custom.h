/* Runs TensorFlow Lite's custom operators as twite's. */
#ifndef TW_C_API_CUSTOM_H
#define TW_C_API_CUSTOM_H

#include "options.h"

/* This holds one interpreter's operators. It must stay in place, and outlive the networks made from
 * it. */
typedef struct lite_customs {
  struct lite_custom *items;
  size_t count;
  const twite_model *model;
  int32_t threads;
  struct lite_kept_strings *strings;
} lite_customs;

/* Copies the options' operators into `customs`. */
bool lite_customs_define(lite_customs *customs, const TfLiteInterpreterOptions *options,
                         twite_error *error);
/* Makes a network that has them, beside what `options` asks for. */
twite_network *lite_customs_network(lite_customs *customs, twite_model *model,
                                    twite_options options, twite_error *error);
/* Frees the strings that the operators have written, once a run's results have been read. */
void lite_customs_end_run(lite_customs *customs);
void lite_customs_release(lite_customs *customs);

#endif
