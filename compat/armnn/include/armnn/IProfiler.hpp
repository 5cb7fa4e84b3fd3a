#pragma once

#include <iostream>

#include "Types.hpp"

namespace armnn {

// Times the steps of one network's inferences.
class IProfiler {
 public:
  virtual ~IProfiler() = default;
  virtual void EnableProfiling(bool enabled) = 0;
  virtual bool IsProfilingEnabled() = 0;
  // Chooses whether `Print` describes the layers as well as, or instead of, giving their times.
  virtual void EnableNetworkDetailsToStdOut(ProfilingDetailsMethod method) = 0;
  // Writes JSON, with each time of each step.
  virtual void Print(std::ostream &stream) const = 0;
  // Writes a table, with a row for each kind of step.
  virtual void AnalyzeEventsAndWriteResults(std::ostream &stream) const = 0;
};

}  // namespace armnn
