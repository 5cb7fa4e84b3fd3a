/* twite declares these names there. */
#include "tensorflow/lite/core/c/builtin_op_data.h"
