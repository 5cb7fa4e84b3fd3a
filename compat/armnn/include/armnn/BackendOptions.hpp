#pragma once

#include <cassert>
#include <initializer_list>

#include "BackendId.hpp"
#include "Exceptions.hpp"

namespace armnn {

// Named values for one backend.
struct BackendOptions {
  class Var {
   public:
    explicit Var(bool value) : kind_(Kind::Bool), number_(value) {}
    explicit Var(int value) : kind_(Kind::Int), number_(value) {}
    explicit Var(unsigned value) : kind_(Kind::Unsigned), number_(value) {}
    explicit Var(float value) : kind_(Kind::Float), number_(static_cast<double>(value)) {}
    explicit Var(std::string value) : kind_(Kind::String), text_(std::move(value)) {}
    explicit Var(const char *value) : Var(std::string(value)) {}

    bool IsBool() const { return kind_ == Kind::Bool; }
    bool IsInt() const { return kind_ == Kind::Int; }
    bool IsUnsignedInt() const { return kind_ == Kind::Unsigned; }
    bool IsFloat() const { return kind_ == Kind::Float; }
    bool IsString() const { return kind_ == Kind::String; }
    bool AsBool() const { return As(Kind::Bool).number_ > 0; }
    int AsInt() const { return static_cast<int>(As(Kind::Int).number_); }
    unsigned AsUnsignedInt() const { return static_cast<unsigned>(As(Kind::Unsigned).number_); }
    float AsFloat() const { return static_cast<float>(As(Kind::Float).number_); }
    std::string AsString() const { return As(Kind::String).text_; }
    std::string ToString() const {
      if (IsString()) return text_;
      if (IsBool()) return AsBool() ? "true" : "false";
      return IsFloat() ? std::to_string(number_) : std::to_string(static_cast<long long>(number_));
    }

   private:
    enum class Kind { Bool, Int, Unsigned, Float, String };
    const Var &As(Kind kind) const {
      ConditionalThrow<InvalidArgumentException>(kind == kind_, "The option has another type");
      return *this;
    }

    Kind kind_;
    double number_ = 0;
    std::string text_;
  };

  class BackendOption {
   public:
    template <typename Value>
    BackendOption(std::string name, Value value)
        : name_(std::move(name)), value_(std::move(value)) {}
    std::string GetName() const { return name_; }
    Var GetValue() const { return value_; }

   private:
    std::string name_;
    Var value_;
  };

  explicit BackendOptions(BackendId backend) : backend_(std::move(backend)) {}
  BackendOptions(BackendId backend, std::initializer_list<BackendOption> options)
      : backend_(std::move(backend)), options_(options) {}

  const BackendId &GetBackendId() const noexcept { return backend_; }
  size_t GetOptionCount() const noexcept { return options_.size(); }
  const BackendOption &GetOption(size_t index) const { return options_.at(index); }
  void AddOption(BackendOption option) { options_.push_back(std::move(option)); }

 private:
  BackendId backend_;
  std::vector<BackendOption> options_;
};

using ModelOptions = std::vector<BackendOptions>;
using NetworkOptions = std::vector<BackendOptions>;

// Calls `visit(name, value)` for each option of that backend.
template <typename Visitor>
void ParseOptions(const ModelOptions &groups, const BackendId &backend, Visitor visit) {
  for (const BackendOptions &group : groups) {
    for (size_t i = 0; group.GetBackendId() == backend && i < group.GetOptionCount(); i++) {
      visit(group.GetOption(i).GetName(), group.GetOption(i).GetValue());
    }
  }
}

}  // namespace armnn
