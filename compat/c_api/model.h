#ifndef TW_C_API_MODEL_H
#define TW_C_API_MODEL_H

#include "tensorflow/lite/c/c_api.h"
#include "twite.h"

struct TfLiteModel {
  twite_model *model;
  twite_network *_Atomic network;
};

/* The one that all its interpreters with the default setup and no custom operators share. It is
 * made on first use, by any thread, and lent for as long as the model lives. */
twite_network *lite_model_network(const TfLiteModel *model, twite_error *error);

#endif
