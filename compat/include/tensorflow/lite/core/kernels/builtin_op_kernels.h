/* twite declares these names there. */
#include "tensorflow/lite/kernels/builtin_op_kernels.h"
