/* classify.c again, written for TensorFlow Lite's C interface. */
#include <stdio.h>
#include <tensorflow/lite/c/c_api.h>

static void report(void *stream, const char *format, va_list arguments) {
  vfprintf(stream, format, arguments);
  fputc('\n', stream);
}

static bool classify(TfLiteInterpreter *interpreter) {
  if (!interpreter || TfLiteInterpreterAllocateTensors(interpreter) != kTfLiteOk) return false;
  TfLiteTensor *input = TfLiteInterpreterGetInputTensor(interpreter, 0);
  int8_t *pixels = TfLiteTensorData(input);
  for (size_t i = 0; i < TfLiteTensorByteSize(input); i++) pixels[i] = (int8_t)(getchar() - 128);
  if (TfLiteInterpreterInvoke(interpreter) != kTfLiteOk) return false;
  const TfLiteTensor *output = TfLiteInterpreterGetOutputTensor(interpreter, 0);
  const int8_t *scores = TfLiteTensorData(output);
  for (size_t i = 0; i < TfLiteTensorByteSize(output); i++) printf("%zu %d\n", i, scores[i] + 128);
  return true;
}

int main(int argc, char **argv) {
  const char *path = argc > 1 ? argv[1] : "model.tflite";
  TfLiteModel *model = TfLiteModelCreateFromFileWithErrorReporter(path, report, stderr);
  if (!model) return 1;
  TfLiteInterpreterOptions *options = TfLiteInterpreterOptionsCreate();
  TfLiteInterpreterOptionsSetErrorReporter(options, report, stderr);
  TfLiteInterpreter *interpreter = TfLiteInterpreterCreate(model, options);
  bool succeeded = classify(interpreter);
  TfLiteInterpreterDelete(interpreter);
  TfLiteInterpreterOptionsDelete(options);
  TfLiteModelDelete(model);
  return succeeded ? 0 : 1;
}
