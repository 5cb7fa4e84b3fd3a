/* twite declares these names there. */
#include "tensorflow/lite/interpreter_builder.h"
