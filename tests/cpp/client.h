// What the tests of libtensorflow-lite share.
#ifndef TW_TESTS_CPP_CLIENT_H
#define TW_TESTS_CPP_CLIENT_H

#include <csetjmp>
#include <cstdarg>
#include <cstddef>
#include <cstdint>

#include "tensorflow/lite/interpreter.h"
#include "tensorflow/lite/kernels/register.h"

extern "C" {
#include <cmocka.h>
}
#undef fail  // streams have a method of that name

#define TEST(name) static void name(void **)
#define assert_ok(status) assert_int_equal(status, kTfLiteOk)

// The call must fail, and report these words.
#define assert_refused(client, status, words) \
  do { \
    (client).reports.last.clear(); \
    assert_int_not_equal(status, kTfLiteOk); \
    assert_reported((client).reports, words); \
  } while (0)
#define assert_reported(reports, words) \
  do { \
    if ((reports).last.find(words) != std::string::npos) break; \
    print_error("'%s' lacks '%s'\n", (reports).last.c_str(), words); \
    _fail(__FILE__, __LINE__); \
  } while (0)

using Floats = std::vector<float>;
using Ints = std::vector<int>;
using Resolver = tflite::ops::builtin::BuiltinOpResolver;

struct Reports : tflite::StatefulErrorReporter {
  using tflite::ErrorReporter::Report;
  int Report(const char *format, va_list arguments) override {
    char text[512];
    int length = std::vsnprintf(text, sizeof text, format, arguments);
    last = text;
    return length;
  }
  std::string message() override { return last; }

  std::string last;
};

inline std::unique_ptr<tflite::FlatBufferModel> Load(const std::string &name, Reports *reports) {
  return tflite::FlatBufferModel::BuildFromFile((MODELS + name + ".tflite").c_str(), reports);
}

template <class T>
std::vector<T> ValuesOf(const TfLiteTensor *tensor) {
  assert_non_null(tensor->data.data);
  const auto *first = static_cast<const T *>(tensor->data.data);
  return {first, first + tensor->bytes / sizeof(T)};
}

inline Ints ListOf(const TfLiteIntArray *array) { return {array->data, array->data + array->size}; }

inline void Fill(TfLiteTensor *tensor, const Floats &values) {
  assert_int_equal(tensor->bytes, values.size() * sizeof(float));
  std::copy(values.begin(), values.end(), tensor->data.f);
}

struct Client {
  // An empty graph.
  Client() : interpreter(new tflite::Interpreter(&reports)) {}

  // The model and the resolver are gone when it returns, as they are in several programs.
  explicit Client(const std::string &name, const tflite::OpResolver &resolver = Resolver()) {
    auto model = Load(name, &reports);
    assert_non_null(model.get());
    status = tflite::InterpreterBuilder(*model, resolver)(&interpreter);
  }

  tflite::Interpreter *operator->() const { return interpreter.get(); }

  // From the first input to the first output.
  Floats Run(const Floats &input) const {
    assert_ok(interpreter->AllocateTensors());
    Fill(interpreter->input_tensor(0), input);
    assert_ok(interpreter->Invoke());
    return ValuesOf<float>(interpreter->output_tensor(0));
  }

  Reports reports;
  std::unique_ptr<tflite::Interpreter> interpreter;
  TfLiteStatus status = kTfLiteOk;
};

#define assert_gives(client, input, ...) assert_true((client).Run(input) == (Floats{__VA_ARGS__}))

#endif
