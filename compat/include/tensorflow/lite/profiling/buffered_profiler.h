// A profiler that keeps its events.
#ifndef TWITE_TFLITE_PROFILING_BUFFERED_PROFILER_H
#define TWITE_TFLITE_PROFILING_BUFFERED_PROFILER_H

#include <cstdint>
#include <string>
#include <vector>

#include "tensorflow/lite/core/api/profiler.h"

namespace tflite {
namespace profiling {

constexpr uint32_t kInvalidEventHandle = UINT32_MAX - 1;

struct ProfileEvent {
  using EventType = tflite::Profiler::EventType;

  std::string tag;
  uint64_t begin_timestamp_us;
  uint64_t elapsed_time;  // in microseconds
  EventType event_type;
  int64_t event_metadata;        // an operator's node
  int64_t extra_event_metadata;  // an operator's subgraph
};

// Once it is full it drops further events, unless it may grow.
class BufferedProfiler : public tflite::Profiler {
 public:
  explicit BufferedProfiler(uint32_t capacity, bool may_grow = false)
      : capacity_(may_grow ? kInvalidEventHandle : capacity) {}

  using tflite::Profiler::AddEvent;
  using tflite::Profiler::BeginEvent;
  using tflite::Profiler::EndEvent;
  uint32_t BeginEvent(const char *tag, EventType type, int64_t first, int64_t second) override;
  void EndEvent(uint32_t handle) override;
  void AddEvent(const char *tag, EventType type, uint64_t microseconds, int64_t first,
                int64_t second) override;

  void StartProfiling() { is_started_ = true; }
  void StopProfiling() { is_started_ = false; }
  // Stops, and forgets the events.
  void Reset();
  // The pointers last until the next event.
  std::vector<const ProfileEvent *> GetProfileEvents() const;

 private:
  std::vector<ProfileEvent> events_;
  uint32_t capacity_;
  bool is_started_ = false;
};

using Profiler = BufferedProfiler;

}  // namespace profiling
}  // namespace tflite

#endif
