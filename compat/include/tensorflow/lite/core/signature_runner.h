/* twite declares these names there. */
#include "tensorflow/lite/signature_runner.h"
