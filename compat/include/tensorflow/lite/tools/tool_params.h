// Named settings of any type. Using one that is missing, or as another type, ends the program.
#ifndef TWITE_TFLITE_TOOLS_TOOL_PARAMS_H
#define TWITE_TFLITE_TOOLS_TOOL_PARAMS_H

#include <map>
#include <memory>
#include <string>
#include <utility>

namespace tflite {
namespace tools {

class ToolParam {
 public:
  template <class T>
  static std::unique_ptr<ToolParam> Create(const T &value, int position = 0) {
    std::unique_ptr<ToolParam> param(new ToolParam);
    param->Get<T>() = value;
    param->kind_ = KindOf(value);
    param->position_ = position;
    return param;
  }

 private:
  friend class ToolParams;
  enum Kind { kBool, kInt, kFloat, kString };

  static Kind KindOf(bool) { return kBool; }
  static Kind KindOf(int32_t) { return kInt; }
  static Kind KindOf(float) { return kFloat; }
  static Kind KindOf(const std::string &) { return kString; }
  template <class T>
  T &Get();

  Kind kind_ = kBool;
  bool bool_ = false, is_set_ = false;
  int32_t int_ = 0;
  float float_ = 0;
  std::string string_;
  int position_ = 0;
};

template <>
inline bool &ToolParam::Get() {
  return bool_;
}
template <>
inline int32_t &ToolParam::Get() {
  return int_;
}
template <>
inline float &ToolParam::Get() {
  return float_;
}
template <>
inline std::string &ToolParam::Get() {
  return string_;
}

class ToolParams {
 public:
  void AddParam(const std::string &name, std::unique_ptr<ToolParam> param) {
    params_[name] = std::move(param);
  }
  void RemoveParam(const std::string &name) { params_.erase(name); }
  bool HasParam(const std::string &name) const { return params_.count(name) != 0; }

  template <class T>
  void Set(const std::string &name, const T &value, int position = 0) {
    ToolParam &param = Find(name, ToolParam::KindOf(value));
    param.Get<T>() = value;
    param.is_set_ = true;
    param.position_ = position;
  }
  template <class T>
  T Get(const std::string &name) const {
    return Find(name, ToolParam::KindOf(T())).template Get<T>();
  }
  template <class T>
  bool HasValueSet(const std::string &name) const {
    return Find(name, ToolParam::KindOf(T())).is_set_;
  }
  template <class T>
  int GetPosition(const std::string &name) const {
    return Find(name, ToolParam::KindOf(T())).position_;
  }

 private:
  ToolParam &Find(const std::string &name, ToolParam::Kind kind) const;

  std::map<std::string, std::unique_ptr<ToolParam>> params_;
};

}  // namespace tools
}  // namespace tflite

#endif
