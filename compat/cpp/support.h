// What the files of the C++ library share: its C half, and owners for that half's objects.
#ifndef TW_CPP_SUPPORT_H
#define TW_CPP_SUPPORT_H

#include <memory>
#include <new>
#include <string>
#include <utility>
#include <vector>

#include "bridge.h"
#include "tensorflow/lite/c/c_api_experimental.h"
#include "tensorflow/lite/context_util.h"
#include "tensorflow/lite/model_builder.h"

extern "C" {
#include "c_api/arrays.h"
#include "c_api/control.h"
#include "c_api/packed_strings.h"
#include "c_api/types.h"
#include "twite_inspect.h"
}

namespace tflite {

template <auto release>
struct Releases {
  template <class T>
  void operator()(T *object) const {
    release(object);
  }
};

using OwnedArray = std::unique_ptr<TfLiteIntArray, Releases<TfLiteIntArrayFree>>;
using OwnedModel = std::unique_ptr<TfLiteModel, Releases<TfLiteModelDelete>>;
using OwnedOptions =
    std::unique_ptr<TfLiteInterpreterOptions, Releases<TfLiteInterpreterOptionsDelete>>;

// The C half answers a lack of memory with null, where C++ throws.
template <class T>
T *Allocated(T *object) {
  if (!object) throw std::bad_alloc();
  return object;
}

inline OwnedArray ArrayOf(const std::vector<int> &values) {
  return OwnedArray(Allocated(lite_int_array(static_cast<int>(values.size()), values.data())));
}

struct FlatBufferModel::File final : Model {
  File(OwnedModel opened, Allocation bytes) : model(std::move(opened)), allocation(bytes) {}

  OwnedModel model;
  Allocation allocation;
};

// Whether it came from a resolver or a Register_ function, and so stands for twite's own kernel.
bool IsOwnKernel(const TfLiteRegistration &registration);

bool IsNnApiDelegate(const TfLiteDelegate &delegate);

// Replaces what could steer a terminal.
std::string Printable(std::string text, bool keeps_lines);

}  // namespace tflite

#endif
