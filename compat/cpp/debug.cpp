// Ways to look at an interpreter: the listing of its state, and the profiler.
#include <chrono>
#include <cstdio>
#include <iterator>

#include "support.h"
#include "tensorflow/lite/optional_debug_tools.h"
#include "tensorflow/lite/profiling/buffered_profiler.h"

namespace tflite {
namespace {

template <class List>
std::string Listed(const List &numbers) {
  std::string text;
  for (int number : numbers) text += (text.empty() ? "" : ",") + std::to_string(number);
  return "[" + text + "]";
}

const char *NameOf(TfLiteAllocationType type) {
  static const char *const names[] = {
      "kTfLiteMemNone", "kTfLiteMmapRo",       "kTfLiteArenaRw", "kTfLiteArenaRwPersistent",
      "kTfLiteDynamic", "kTfLitePersistentRo", "kTfLiteCustom"};
  return static_cast<size_t>(type) < std::size(names) ? names[type] : "unknown";
}

struct Widths {
  int name, type, allocation;
};

void PrintTensor(int index, const TfLiteTensor &tensor, Widths widths) {
  std::string name = Printable(tensor.name ? tensor.name : "", false);
  std::string shape = tensor.dims ? Listed(TfLiteIntArrayView(tensor.dims)) : "[]";
  std::printf("Tensor %3d %-*.*s %-*.*s %-*.*s %10zu bytes %s\n", index, widths.name, widths.name,
              name.c_str(), widths.type, widths.type, TfLiteTypeGetName(tensor.type),
              widths.allocation, widths.allocation, NameOf(tensor.allocation_type), tensor.bytes,
              shape.c_str());
}

void PrintNode(int index, const TfLiteNode &node, const TfLiteRegistration &registration) {
  if (registration.custom_name) {
    std::printf("Node %3d Operator Custom Name %s\n", index,
                Printable(registration.custom_name, false).c_str());
  } else {
    std::printf("Node %3d Operator Builtin Code %3d %s\n", index, registration.builtin_code,
                EnumNameBuiltinOperator(static_cast<BuiltinOperator>(registration.builtin_code)));
  }
  std::printf("  %d Input Tensors:%s\n  %d Output Tensors:%s\n", node.inputs->size,
              Listed(TfLiteIntArrayView(node.inputs)).c_str(), node.outputs->size,
              Listed(TfLiteIntArrayView(node.outputs)).c_str());
}

uint64_t Microseconds() {
  auto now = std::chrono::steady_clock::now().time_since_epoch();
  return static_cast<uint64_t>(std::chrono::duration_cast<std::chrono::microseconds>(now).count());
}

}  // namespace

void PrintInterpreterState(const Interpreter *interpreter, int32_t name_width, int32_t type_width,
                           int32_t allocation_width) {
  std::printf("Interpreter has %zu subgraphs.\n", interpreter->subgraphs_size());
  for (int s = 0; const Subgraph *graph = interpreter->subgraph(s); s++) {
    std::printf("\nSubgraph %d has %zu tensors and %zu nodes.\n", s, graph->tensors_size(),
                graph->nodes_size());
    std::printf("%zu Inputs: %s\n%zu Outputs: %s\n\n", graph->inputs().size(),
                Listed(graph->inputs()).c_str(), graph->outputs().size(),
                Listed(graph->outputs()).c_str());
    for (int i = 0; const TfLiteTensor *tensor = graph->tensor(i); i++) {
      PrintTensor(i, *tensor, {name_width, type_width, allocation_width});
    }
    std::printf("\n");
    for (int n = 0; const auto *node = graph->node_and_registration(n); n++) {
      PrintNode(n, node->first, node->second);
    }
  }
}

namespace profiling {

uint32_t BufferedProfiler::BeginEvent(const char *tag, EventType type, int64_t first,
                                      int64_t second) {
  // Programs take every event for an operator's, so those of the runtime are left out.
  bool is_wanted = is_started_ && type != EventType::GENERAL_RUNTIME_INSTRUMENTATION_EVENT;
  if (!is_wanted || events_.size() >= capacity_) return kInvalidEventHandle;
  events_.push_back({tag, Microseconds(), 0, type, first, second});
  return static_cast<uint32_t>(events_.size() - 1);
}

void BufferedProfiler::EndEvent(uint32_t handle) {
  if (handle >= events_.size()) return;
  events_[handle].elapsed_time = Microseconds() - events_[handle].begin_timestamp_us;
}

void BufferedProfiler::AddEvent(const char *tag, EventType type, uint64_t microseconds,
                                int64_t first, int64_t second) {
  if (BufferedProfiler::BeginEvent(tag, type, first, second) == kInvalidEventHandle) return;
  events_.back().begin_timestamp_us -= microseconds;
  events_.back().elapsed_time = microseconds;
}

void BufferedProfiler::Reset() {
  is_started_ = false;
  events_.clear();
}

std::vector<const ProfileEvent *> BufferedProfiler::GetProfileEvents() const {
  std::vector<const ProfileEvent *> events;
  events.reserve(events_.size());
  for (const ProfileEvent &event : events_) events.push_back(&event);
  return events;
}

}  // namespace profiling
}  // namespace tflite
