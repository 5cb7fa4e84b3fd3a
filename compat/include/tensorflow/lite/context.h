/* twite declares these names there. */
#include "tensorflow/lite/core/c/common.h"
