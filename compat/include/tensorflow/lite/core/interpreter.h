/* twite declares these names there. */
#include "tensorflow/lite/interpreter.h"
