#pragma once

#include <cstring>
#include <type_traits>
#include <utility>
#include <vector>

#include "Exceptions.hpp"

namespace armnn {

struct EmptyOptional {};

// Unlike `std::optional`, it can hold a reference.
template <typename T>
class Optional {
  using Value = std::remove_reference_t<T>;
  using Argument = std::conditional_t<std::is_reference<T>::value, T, const Value &>;
  struct Slot {
    std::conditional_t<std::is_reference<T>::value, Value *, std::remove_const_t<Value>> held;
  };

 public:
  Optional() = default;
  Optional(EmptyOptional) {}
  Optional(Argument value) { slots_.push_back(Slot{Store(value, std::is_reference<T>())}); }

  bool has_value() const noexcept { return !slots_.empty(); }
  explicit operator bool() const noexcept { return has_value(); }
  void reset() { slots_.clear(); }
  Value &value() {
    ConditionalThrow<BadOptionalAccessException>(has_value(), "The Optional is empty");
    return Load(slots_[0], std::is_reference<T>());
  }
  Argument value() const { return const_cast<Optional *>(this)->value(); }
  bool operator==(const Optional &other) const {
    return has_value() == other.has_value() && (!has_value() || value() == other.value());
  }

 private:
  static auto Store(Argument value, std::true_type) { return &value; }
  static Argument Store(Argument value, std::false_type) { return value; }
  static Value &Load(Slot &slot, std::true_type) { return *slot.held; }
  static Value &Load(Slot &slot, std::false_type) { return slot.held; }

  std::vector<Slot> slots_;  // none or one
};

template <typename T, typename... Arguments>
Optional<T> MakeOptional(Arguments &&...arguments) {
  return Optional<T>(T(std::forward<Arguments>(arguments)...));
}

}  // namespace armnn
