/* twite declares these names there. */
#include "tensorflow/lite/core/api/error_reporter.h"
