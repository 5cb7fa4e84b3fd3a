#pragma once

#include <chrono>
#include <iomanip>

namespace armnn {

using Moment = std::chrono::high_resolution_clock::time_point;

inline Moment GetTimeNow() { return Moment::clock::now(); }

inline std::chrono::duration<double, std::milli> GetTimeDuration(Moment since) {
  return GetTimeNow() - since;
}

}  // namespace armnn
