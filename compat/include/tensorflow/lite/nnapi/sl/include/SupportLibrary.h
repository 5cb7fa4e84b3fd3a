/* twite declares these names there. */
#include "tensorflow/lite/delegates/nnapi/nnapi_delegate.h"
