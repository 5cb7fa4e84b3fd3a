// Where the messages of a model and its interpreters go.
#ifndef TWITE_TFLITE_CORE_API_ERROR_REPORTER_H
#define TWITE_TFLITE_CORE_API_ERROR_REPORTER_H

#include <cstdarg>
#include <string>

namespace tflite {

class ErrorReporter {
 public:
  virtual ~ErrorReporter() = default;
  virtual int Report(const char *format, va_list arguments) = 0;
  int Report(const char *format, ...);
  int ReportError(void *unused, const char *format, ...);
};

// Writes each message as a line, with '?' for the control characters that a model's names can hold.
struct StderrReporter : ErrorReporter {
  using ErrorReporter::Report;
  int Report(const char *format, va_list arguments) override;
};

class StatefulErrorReporter : public ErrorReporter {
 public:
  virtual std::string message() = 0;
};

// A StderrReporter that is never destroyed.
ErrorReporter *DefaultErrorReporter();

}  // namespace tflite

#define TF_LITE_REPORT_ERROR(reporter, ...) \
  static_cast<void>(static_cast<::tflite::ErrorReporter *>(reporter)->Report(__VA_ARGS__))

#endif
