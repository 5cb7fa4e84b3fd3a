// Flags of the form --name=value, as TensorFlow Lite's examples take them.
#ifndef TWITE_TFLITE_TOOLS_COMMAND_LINE_FLAGS_H
#define TWITE_TFLITE_TOOLS_COMMAND_LINE_FLAGS_H

#include <cstdint>
#include <functional>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

namespace tflite {

class Flag {
 public:
  enum FlagType { kPositional, kRequired, kOptional };

  // The hook gets the value, and its position among the arguments.
  template <class T, class Hook>
  static Flag WithHook(const char *name, Hook hook, const T &fallback, std::string usage,
                       FlagType type = kOptional) {
    std::ostringstream shown;
    shown << std::boolalpha << fallback;
    Flag flag{name, shown.str(), std::move(usage), type, nullptr};
    flag.take_ = [hook](const std::string &text, int position) {
      T value{};
      if (!Read(text, &value)) return false;
      hook(value, position);
      return true;
    };
    return flag;
  }

  template <class T>
  static Flag CreateFlag(const char *name, T *value, const char *usage, FlagType type = kOptional) {
    return WithHook(
        name, [value](const T &given, int) { *value = given; }, *value, usage, type);
  }

  FlagType GetFlagType() const { return type_; }
  std::string GetFlagName() const { return name_; }

 private:
  friend class Flags;
  using Take = std::function<bool(const std::string &, int)>;

  Flag(std::string name, std::string fallback, std::string usage, FlagType type, Take take);

  static bool Read(const std::string &text, bool *value);
  static bool Read(const std::string &text, std::string *value);
  template <class T>
  static bool Read(const std::string &text, T *value) {
    std::istringstream stream(text);
    return stream >> *value && stream.eof();
  }

  std::string name_, fallback_, usage_;
  FlagType type_;
  Take take_;
};

class Flags {
 public:
  // Removes the arguments that it takes. It fails for a bad value, for a missing flag that is not
  // optional, and for --help.
  static bool Parse(int *argc, const char **argv, const std::vector<Flag> &flags);
  static std::string Usage(const std::string &program, const std::vector<Flag> &flags);
};

}  // namespace tflite

#endif
