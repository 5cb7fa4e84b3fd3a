// As on any system without NNAPI, this delegate takes no node, and the model runs on the CPU.
#ifndef TWITE_TFLITE_DELEGATES_NNAPI_NNAPI_DELEGATE_H
#define TWITE_TFLITE_DELEGATES_NNAPI_NNAPI_DELEGATE_H

#include <cstdint>
#include <string>

#include "tensorflow/lite/core/c/common.h"
#include "tensorflow/lite/nnapi/NeuralNetworksTypes.h"

struct NnApiSLDriverImplFL5;

namespace tflite {

namespace nnapi {

// A vendor's driver. Programs can pass one along, but nothing here loads one.
struct NnApiSupportLibrary {
  NnApiSupportLibrary() = delete;
  const NnApiSLDriverImplFL5 *getFL5() const { return nullptr; }
};

}  // namespace nnapi

class StatefulNnApiDelegate : public TfLiteDelegate {
 public:
  struct Options {
    enum ExecutionPreference { kUndefined = -1, kLowPower, kFastSingleAnswer, kSustainedSpeed };

    ExecutionPreference execution_preference = kUndefined;
    // If this names a device, applying the delegate reports that the CPU stands in for it.
    const char *accelerator_name = nullptr;
    const char *cache_dir = nullptr;
    const char *model_token = nullptr;
    bool disallow_nnapi_cpu = true;
    int max_number_delegated_partitions = 3;
    bool allow_fp16 = false;
    int execution_priority = ANEURALNETWORKS_PRIORITY_DEFAULT;
    bool allow_dynamic_dimensions = false;
    bool use_burst_computation = false;
  };

  StatefulNnApiDelegate();
  explicit StatefulNnApiDelegate(Options options);
  StatefulNnApiDelegate(const NnApiSLDriverImplFL5 *, Options options)
      : StatefulNnApiDelegate(options) {}
  StatefulNnApiDelegate(const StatefulNnApiDelegate &) = delete;
  StatefulNnApiDelegate &operator=(const StatefulNnApiDelegate &) = delete;

  // The strings belong to the delegate.
  static Options GetOptions(TfLiteDelegate *delegate);
  int GetNnApiErrno() const { return ANEURALNETWORKS_NO_ERROR; }

 private:
  Options options_;
  std::string accelerator_name_, cache_dir_, model_token_;
};

// Each gives a delegate that lasts as long as the program.
TfLiteDelegate *NnApiDelegate();
TfLiteDelegate *NnApiDelegate(const char *accelerator_name);

}  // namespace tflite

#endif
