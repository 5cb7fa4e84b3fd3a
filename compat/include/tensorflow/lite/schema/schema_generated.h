// The names that programs take from the schema. The tables of a file cannot be walked here.
#ifndef TWITE_TFLITE_SCHEMA_SCHEMA_GENERATED_H
#define TWITE_TFLITE_SCHEMA_SCHEMA_GENERATED_H

#include <cstdint>

namespace tflite {

enum BuiltinOperator : int32_t {
#define TWITE_BUILTIN(code, name) BuiltinOperator_##name = (code),
#include "tensorflow/lite/schema/builtin_operators.inc"
#undef TWITE_BUILTIN
  BuiltinOperator_MIN = BuiltinOperator_ADD,
  BuiltinOperator_MAX = BuiltinOperator_STABLEHLO_CASE,
};

// "CONV_2D" and so on, or "" for an unknown code.
const char *EnumNameBuiltinOperator(BuiltinOperator code);
const char *const *EnumNamesBuiltinOperator();

// What FlatBufferModel::GetModel lends, for an InterpreterBuilder.
struct Model {
  Model(const Model &) = delete;
  Model &operator=(const Model &) = delete;
  // The reader takes no other.
  uint32_t version() const { return 3; }

 protected:
  Model() = default;
  ~Model() = default;
};

}  // namespace tflite

#endif
