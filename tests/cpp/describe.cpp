// describe MODEL [FLAG...]: applies the delegates that the flags name, and runs the model on the
// standard input. It prints the graph, each node's builtin_data, and the first output's bytes.
#include "tflite/builtin_op_data.h"
#include "tflite/kernels/register.h"
#include "tflite/optional_debug_tools.h"
#include "tflite/tools/delegates/delegate_provider.h"

static void PrintOptions(const TfLiteNode &node, int code) {
  if (code == tflite::BuiltinOperator_DEPTHWISE_CONV_2D) {
    const auto *p = static_cast<const TfLiteDepthwiseConvParams *>(node.builtin_data);
    std::printf("options %d %d %d %d %d %d %d\n", p->padding, p->stride_width, p->stride_height,
                p->depth_multiplier, p->activation, p->dilation_width_factor,
                p->dilation_height_factor);
  } else if (code == tflite::BuiltinOperator_SQUEEZE) {
    const auto *p = static_cast<const TfLiteSqueezeParams *>(node.builtin_data);
    std::printf("options %d %d\n", p->num_squeeze_dims, p->squeeze_dims[0]);
  } else if (code == tflite::BuiltinOperator_ARG_MAX) {
    const auto *p = static_cast<const TfLiteArgMaxParams *>(node.builtin_data);
    std::printf("options %s\n", TfLiteTypeGetName(p->output_type));
  }
}

int main(int argc, const char **argv) {
  tflite::tools::ToolParams params;
  tflite::tools::ProvidedDelegateList delegates(&params);
  std::string path;
  std::vector<tflite::Flag> flags = {
      tflite::Flag::CreateFlag("model", &path, "The file", tflite::Flag::kPositional)};
  delegates.AddAllDelegateParams();
  delegates.AppendCmdlineFlags(flags);
  if (!tflite::Flags::Parse(&argc, argv, flags)) return 2;

  auto model = tflite::FlatBufferModel::BuildFromFile(path.c_str());
  tflite::ops::builtin::BuiltinOpResolver resolver;
  std::unique_ptr<tflite::Interpreter> interpreter;
  if (!model || tflite::InterpreterBuilder(*model, resolver)(&interpreter) != kTfLiteOk) return 1;
  for (auto &made : delegates.CreateAllRankedDelegates()) {
    std::printf("delegate %d\n", interpreter->ModifyGraphWithDelegate(std::move(made.delegate)));
  }
  if (interpreter->AllocateTensors() != kTfLiteOk) return 1;
  TfLiteTensor *input = interpreter->input_tensor(0);
  if (std::fread(input->data.raw, 1, input->bytes, stdin) != input->bytes) return 1;
  if (interpreter->Invoke() != kTfLiteOk) return 1;

  tflite::PrintInterpreterState(interpreter.get());
  for (const auto &node : interpreter->primary_subgraph().nodes_and_registration()) {
    PrintOptions(node.first, node.second.builtin_code);
  }
  const TfLiteTensor *output = interpreter->output_tensor(0);
  for (size_t i = 0; i < output->bytes; i++) std::printf("%02x", output->data.uint8[i]);
}
