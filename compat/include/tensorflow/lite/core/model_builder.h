/* twite declares these names there. */
#include "tensorflow/lite/model_builder.h"
