#ifndef TWITE_TFLITE_MODEL_H
#define TWITE_TFLITE_MODEL_H

#include "tensorflow/lite/interpreter_builder.h"
#include "tensorflow/lite/model_builder.h"

#endif
