#pragma once

#include <sstream>
#include <stdexcept>
#include <string>
#include <utility>

namespace armnn {

struct CheckLocation {
  CheckLocation(const char *function, const char *file, unsigned line)
      : m_Function(function), m_File(file), m_Line(line) {}
  std::string FileLine() const {
    return std::string(" [") + m_File + ":" + std::to_string(m_Line) + "]";
  }
  std::string AsString() const { return std::string(" at function ") + m_Function + FileLine(); }

  const char *m_Function, *m_File;
  unsigned m_Line;
};

class Exception : public std::exception {
 public:
  explicit Exception(std::string message) : message_(std::move(message)) {}
  Exception(const std::string &message, const CheckLocation &location)
      : message_(message + location.AsString()) {}
  Exception(const Exception &cause, const std::string &message, const CheckLocation &location)
      : Exception(std::string(cause.what()) + "\n" + message, location) {}
  const char *what() const noexcept override { return message_.c_str(); }

 private:
  std::string message_;
};

#define TWITE_ARMNN_EXCEPTION(Name, Base) \
  class Name : public Base { /* NOLINT(bugprone-macro-parentheses) */ \
   public: \
    using Base::Base; \
  }
TWITE_ARMNN_EXCEPTION(BackendUnavailableException, Exception);
TWITE_ARMNN_EXCEPTION(BadOptionalAccessException, Exception);
TWITE_ARMNN_EXCEPTION(ClRuntimeUnavailableException, BackendUnavailableException);
TWITE_ARMNN_EXCEPTION(FileNotFoundException, Exception);
TWITE_ARMNN_EXCEPTION(GraphValidationException, Exception);
TWITE_ARMNN_EXCEPTION(InvalidArgumentException, Exception);
TWITE_ARMNN_EXCEPTION(LayerValidationException, Exception);
TWITE_ARMNN_EXCEPTION(MemoryExportException, Exception);
TWITE_ARMNN_EXCEPTION(MemoryImportException, Exception);
TWITE_ARMNN_EXCEPTION(NullPointerException, Exception);
TWITE_ARMNN_EXCEPTION(ParseException, Exception);
TWITE_ARMNN_EXCEPTION(RuntimeException, Exception);
TWITE_ARMNN_EXCEPTION(TimeoutException, Exception);
#undef TWITE_ARMNN_EXCEPTION

class UnimplementedException : public Exception {
 public:
  using Exception::Exception;
  UnimplementedException() : Exception("This is not implemented") {}
};

template <typename Failure>
void ConditionalThrow(bool holds, const std::string &message) {
  if (!holds) throw Failure(message);
}

}  // namespace armnn

#define CHECK_LOCATION() armnn::CheckLocation(__func__, __FILE__, __LINE__)
