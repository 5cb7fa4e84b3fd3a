/* Bindings look for the element types at this path too. */
#include "tensorflow/lite/core/c/c_api_types.h"
