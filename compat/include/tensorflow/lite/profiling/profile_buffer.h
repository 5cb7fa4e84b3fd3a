/* twite declares these names there. */
#include "tensorflow/lite/profiling/buffered_profiler.h"
