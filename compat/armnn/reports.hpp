// What a network says of itself: its profile, and the values of its layers.
#pragma once

#include <atomic>
#include <tuple>

#include "armnn/IProfiler.hpp"
#include "model.hpp"

namespace twite::arm {

class Profiler final : public armnn::IProfiler {
 public:
  explicit Profiler(const twite_runner *runner);

  void EnableProfiling(bool enabled) override { is_enabled_ = enabled; }
  bool IsProfilingEnabled() override { return is_enabled_; }
  void EnableNetworkDetailsToStdOut(armnn::ProfilingDetailsMethod how) override { details_ = how; }
  void Print(std::ostream &stream) const override;
  void AnalyzeEventsAndWriteResults(std::ostream &stream) const override;

  // Runs the selected subgraph, and records the times if profiling is on and the run succeeds.
  twite_status Run(twite_runner *runner, twite_error *error);

 private:
  // A step has one time for each inference, so one in a loop has the sum of its turns.
  struct Step {
    std::string name, kernel;
    int subgraph, operator_index;
    std::vector<double> microseconds;
  };
  // Both strings last as long as the network.
  using Key = std::tuple<int, int, const char *, const char *>;
  struct Recording;

  void Add(const Recording &recording, double microseconds);

  std::atomic<bool> is_enabled_{false};
  std::atomic<armnn::ProfilingDetailsMethod> details_{armnn::ProfilingDetailsMethod::Undefined};
  std::string graph_;  // as JSON
  mutable std::mutex mutex_;
  std::vector<double> inferences_;
  std::vector<Step> steps_;
  std::map<Key, size_t> positions_;  // in `steps_`
};

// Writes a line of JSON for each result in the selected subgraph, which must have kept them all.
void PrintLayers(twite_runner *runner, int subgraph, std::ostream &stream);

}  // namespace twite::arm
