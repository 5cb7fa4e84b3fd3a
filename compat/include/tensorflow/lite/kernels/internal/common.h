/* twite declares these names there. */
#include "tensorflow/lite/kernels/internal/types.h"
