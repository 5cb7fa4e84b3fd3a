/* twite declares these names there. */
#include "tensorflow/lite/type_to_tflitetype.h"
