/* twite declares these names there. */
#include "tensorflow/lite/mutable_op_resolver.h"
