// Arm NN's log, which is one for the whole process.
#include "armnn/Logging.hpp"

#include <strings.h>

#include <mutex>
#include <vector>

#include "armnn/Exceptions.hpp"

namespace armnn {
namespace {

constexpr const char *kNames[] = {"Trace", "Debug", "Info", "Warning", "Error", "Fatal"};
constexpr int kLevels = std::size(kNames);

struct Channel {
  std::mutex mutex;
  bool is_enabled = true;
  std::vector<std::shared_ptr<LogSink>> sinks;
};

// They are never destroyed, since a program's own static objects may log as they end.
Channel &ChannelOf(LogSeverity level) {
  static auto *const channels = new Channel[kLevels];
  return channels[static_cast<unsigned>(level) % kLevels];
}

}  // namespace

std::string LevelToString(LogSeverity level) {
  auto index = static_cast<unsigned>(level);
  return index < kLevels ? kNames[index] : "Log";
}

LogSeverity StringToLogLevel(const std::string &name) {
  for (int level = 0; level < kLevels; level++) {
    if (strcasecmp(name.c_str(), kNames[level]) == 0) return static_cast<LogSeverity>(level);
  }
  throw Exception("The severity must be trace, debug, info, warning, error or fatal");
}

void Logger::Enable(bool enabled) {
  std::lock_guard<std::mutex> lock(ChannelOf(level_).mutex);
  ChannelOf(level_).is_enabled = enabled;
}

void Logger::AddSink(std::shared_ptr<LogSink> sink) {
  std::lock_guard<std::mutex> lock(ChannelOf(level_).mutex);
  if (sink) ChannelOf(level_).sinks.push_back(std::move(sink));
}

void Logger::RemoveAllSinks() {
  std::lock_guard<std::mutex> lock(ChannelOf(level_).mutex);
  ChannelOf(level_).sinks.clear();
}

ScopedRecord::ScopedRecord(LogSeverity level) : level_(level) {
  Channel &channel = ChannelOf(level);
  std::lock_guard<std::mutex> lock(channel.mutex);
  if (!channel.is_enabled || channel.sinks.empty()) return;
  line_ = std::make_unique<std::ostringstream>();
  *line_ << LevelToString(level) << ": ";
}

// The sinks are called without the lock, so that they may log too.
ScopedRecord::~ScopedRecord() {
  if (!line_) return;
  std::unique_lock<std::mutex> lock(ChannelOf(level_).mutex);
  auto sinks = ChannelOf(level_).sinks;
  lock.unlock();
  for (const auto &sink : sinks) sink->Consume(line_->str());
}

void SetLogFilter(LogSeverity least) {
  for (int level = 0; level < kLevels; level++) {
    Logger(static_cast<LogSeverity>(level)).Enable(level >= static_cast<int>(least));
  }
}

void SetAllLoggingSinks(bool to_stdout, bool /*to_debug_output*/, bool /*coloured*/) {
  for (int level = 0; level < kLevels; level++) {
    Logger logger(static_cast<LogSeverity>(level));
    logger.RemoveAllSinks();
    if (to_stdout) logger.AddSink(std::make_shared<StandardOutputSink>());
  }
}

void ConfigureLogging(bool to_stdout, bool to_debug_output, LogSeverity least) {
  SetAllLoggingSinks(to_stdout, to_debug_output, false);
  SetLogFilter(least);
}

}  // namespace armnn
