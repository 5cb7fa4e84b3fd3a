// The resolvers that have every builtin operator. They differ in how quantized results round.
#ifndef TWITE_TFLITE_KERNELS_REGISTER_H
#define TWITE_TFLITE_KERNELS_REGISTER_H

#include "tensorflow/lite/model.h"
#include "tensorflow/lite/mutable_op_resolver.h"

namespace tflite {
namespace ops {
namespace builtin {

class BuiltinOpResolver : public MutableOpResolver {
 public:
  BuiltinOpResolver() { AddEveryBuiltin(Kernels::kXnnpack); }
};

class BuiltinOpResolverWithXNNPACK : public BuiltinOpResolver {};

class BuiltinOpResolverWithoutDefaultDelegates : public BuiltinOpResolver {
 public:
  BuiltinOpResolverWithoutDefaultDelegates() { AddEveryBuiltin(Kernels::kBuiltin); }
};

class BuiltinRefOpResolver : public MutableOpResolver {
 public:
  BuiltinRefOpResolver() { AddEveryBuiltin(Kernels::kReference); }
};

}  // namespace builtin
}  // namespace ops
}  // namespace tflite

#endif
