/* twite declares these names there. */
#include "tensorflow/lite/kernels/register.h"
