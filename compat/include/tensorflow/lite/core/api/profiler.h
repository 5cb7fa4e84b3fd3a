// The interface through which an interpreter tells what it has run.
#ifndef TWITE_TFLITE_CORE_API_PROFILER_H
#define TWITE_TFLITE_CORE_API_PROFILER_H

#include <cstdint>

namespace tflite {

// Each invocation begins and ends a GENERAL_RUNTIME_INSTRUMENTATION_EVENT. Within it, each step
// that has run adds an OPERATOR_INVOKE_EVENT, with its microseconds, its node and its subgraph. A
// step that fuses several nodes bears the number of one of them.
class Profiler {
 public:
  enum class EventType {
    DEFAULT = 1,
    OPERATOR_INVOKE_EVENT = 2,
    DELEGATE_OPERATOR_INVOKE_EVENT = 4,
    DELEGATE_PROFILED_OPERATOR_INVOKE_EVENT = 8,
    GENERAL_RUNTIME_INSTRUMENTATION_EVENT = 16,
  };

  virtual ~Profiler() = default;

  // Gives a handle for EndEvent.
  virtual uint32_t BeginEvent(const char *tag, EventType type, int64_t first, int64_t second) = 0;
  uint32_t BeginEvent(const char *tag, EventType type, int64_t first) {
    return BeginEvent(tag, type, first, 0);
  }
  virtual void EndEvent(uint32_t handle) = 0;
  virtual void EndEvent(uint32_t handle, int64_t, int64_t) { EndEvent(handle); }

  // Records something that has ended already.
  virtual void AddEvent(const char *, EventType, uint64_t, int64_t, int64_t) {}
  void AddEvent(const char *tag, EventType type, uint64_t microseconds, int64_t first) {
    AddEvent(tag, type, microseconds, first, 0);
  }
};

}  // namespace tflite

#endif
