#pragma once

#include <memory>
#include <ostream>
#include <set>
#include <string>
#include <unordered_set>
#include <utility>
#include <vector>

namespace armnn {

// The last three are twite's `ref`, `cpu` and `opencl`.
enum class Compute { Undefined, CpuRef, CpuAcc, GpuAcc };

constexpr const char *GetComputeDeviceAsCString(Compute device) {
  return device == Compute::CpuRef   ? "CpuRef"
         : device == Compute::CpuAcc ? "CpuAcc"
         : device == Compute::GpuAcc ? "GpuAcc"
                                     : "Unknown";
}

class BackendId final {
 public:
  BackendId(Compute device = Compute::Undefined) : name_(GetComputeDeviceAsCString(device)) {}
  BackendId(std::string name) : name_(std::move(name)) {}
  BackendId(const char *name) : name_(name) {}

  const std::string &Get() const { return name_; }
  operator std::string() const { return name_; }
  bool IsEmpty() const { return name_.empty(); }
  bool IsUndefined() const { return *this == Compute::Undefined; }
  bool IsCpuRef() const { return *this == Compute::CpuRef; }
  bool IsCpuAcc() const { return *this == Compute::CpuAcc; }
  bool IsGpuAcc() const { return *this == Compute::GpuAcc; }

  friend bool operator==(const BackendId &a, const BackendId &b) { return a.name_ == b.name_; }
  friend bool operator!=(const BackendId &a, const BackendId &b) { return a.name_ != b.name_; }
  friend bool operator<(const BackendId &a, const BackendId &b) { return a.name_ < b.name_; }

 private:
  std::string name_;
};

inline std::ostream &operator<<(std::ostream &stream, Compute device) {
  return stream << GetComputeDeviceAsCString(device);
}

inline std::ostream &operator<<(std::ostream &stream, const std::vector<Compute> &devices) {
  for (Compute device : devices) stream << device << ' ';
  return stream;
}

inline std::ostream &operator<<(std::ostream &stream, const BackendId &id) {
  return stream << id.Get();
}

template <template <typename...> class List, typename... Rest>
std::ostream &operator<<(std::ostream &stream, const List<BackendId, Rest...> &ids) {
  stream << '[';
  for (const BackendId &id : ids) stream << id << ' ';
  return stream << ']';
}

}  // namespace armnn

template <>
struct std::hash<armnn::BackendId> {
  size_t operator()(const armnn::BackendId &id) const noexcept { return hash<string>()(id.Get()); }
};

namespace armnn {

using BackendIdVector = std::vector<BackendId>;
using BackendIdSet = std::unordered_set<BackendId>;

}  // namespace armnn
