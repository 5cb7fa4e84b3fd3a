#ifndef TWITE_TFLITE_INTERPRETER_OPTIONS_H
#define TWITE_TFLITE_INTERPRETER_OPTIONS_H

namespace tflite {

class InterpreterOptions {
 public:
  // Gives every tensor data that lasts after an invocation, at a cost in speed and memory.
  void SetPreserveAllTensors(bool preserve = true) { preserves_all_ = preserve; }
  bool GetPreserveAllTensors() const { return preserves_all_; }

 private:
  bool preserves_all_ = false;
};

}  // namespace tflite

#endif
