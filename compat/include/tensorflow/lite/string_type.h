#ifndef TWITE_TFLITE_STRING_TYPE_H
#define TWITE_TFLITE_STRING_TYPE_H

#include <string>

namespace tflite {
using std::string;
}

#endif
