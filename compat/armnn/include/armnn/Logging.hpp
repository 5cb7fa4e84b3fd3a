#pragma once

#include <iostream>
#include <memory>
#include <sstream>

#include "Utils.hpp"

namespace armnn {

TWITE_ARMNN_ENTRY void SetLogFilter(LogSeverity least);
TWITE_ARMNN_ENTRY void SetAllLoggingSinks(bool to_stdout, bool to_debug_output, bool coloured);
TWITE_ARMNN_ENTRY std::string LevelToString(LogSeverity level);
// Takes any case. An unknown name throws.
TWITE_ARMNN_ENTRY LogSeverity StringToLogLevel(const std::string &name);

class LogSink {
 public:
  virtual ~LogSink() = default;
  virtual void Consume(const std::string &line) = 0;
};

class StandardOutputSink : public LogSink {
 public:
  void Consume(const std::string &line) override { std::cout << line + '\n' << std::flush; }
};

// Collects one line, and hands it to the sinks of its severity when it ends.
class ScopedRecord {
 public:
  explicit ScopedRecord(LogSeverity level);
  ScopedRecord(ScopedRecord &&) = default;
  ~ScopedRecord();

  template <typename Value>
  ScopedRecord &operator<<(const Value &value) {
    if (line_) *line_ << value;
    return *this;
  }

 private:
  LogSeverity level_;
  std::unique_ptr<std::ostringstream> line_;  // null if nobody listens
};

// Where the lines of one severity go. Its state is the library's, for the whole process.
class Logger {
 public:
  explicit Logger(LogSeverity level) : level_(level) {}
  void Enable(bool enabled = true);
  void AddSink(std::shared_ptr<LogSink> sink);
  void RemoveAllSinks();
  ScopedRecord StartNewRecord() { return ScopedRecord(level_); }

 private:
  LogSeverity level_;
};

template <LogSeverity Level>
class SimpleLogger : public Logger {
 public:
  SimpleLogger() : Logger(Level) {}
  static SimpleLogger &Get() {
    static SimpleLogger logger;
    return logger;
  }
};

// The severities as ARMNN_LOG spells them.
enum class LogName { trace, debug, info, warning, error, fatal };

}  // namespace armnn

#define ARMNN_LOG(severity) \
  armnn::ScopedRecord(static_cast<armnn::LogSeverity>(armnn::LogName::severity))
