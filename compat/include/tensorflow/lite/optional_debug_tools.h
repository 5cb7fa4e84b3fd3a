#ifndef TWITE_TFLITE_OPTIONAL_DEBUG_TOOLS_H
#define TWITE_TFLITE_OPTIONAL_DEBUG_TOOLS_H

#include <cstdint>

#include "tensorflow/lite/interpreter.h"

namespace tflite {

// Lists the tensors and the nodes of every subgraph on the standard output. The numbers are the
// most characters of a tensor's name, type and allocation type.
void PrintInterpreterState(const Interpreter *interpreter, int32_t name_width = 25,
                           int32_t type_width = 15, int32_t allocation_width = 18);

}  // namespace tflite

#endif
