#include "draft.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "tensorflow/lite/c/builtin_op_data.h"

namespace tflite {
namespace {

const TfLiteAffineQuantization *AffineOf(const TfLiteQuantization &quantization) {
  if (quantization.type != kTfLiteAffineQuantization) return nullptr;
  const auto *affine = static_cast<const TfLiteAffineQuantization *>(quantization.params);
  return affine && affine->scale && affine->zero_point ? affine : nullptr;
}

// Programs pass parameters that they never initialised for tensors that are not quantized.
bool IsMeant(TfLiteQuantizationParams params, TfLiteType type) {
  bool is_narrow = type == kTfLiteInt8 || type == kTfLiteUInt8 || type == kTfLiteInt16;
  if (!is_narrow && type != kTfLiteInt32 && type != kTfLiteInt64) return false;
  if (is_narrow) return params.scale != 0;
  return std::isnormal(params.scale) && params.scale > 0 && params.zero_point == 0;
}

// The nodes as the model reader asks for them.
struct Listing : TfLiteContext {
  std::vector<Subgraph::NodeAndRegistration> nodes;

  static TfLiteStatus Get(TfLiteContext *context, int index, TfLiteNode **node,
                          TfLiteRegistration **registration) {
    auto &entry = static_cast<Listing *>(context)->nodes[static_cast<size_t>(index)];
    *node = &entry.first;
    *registration = &entry.second;
    return kTfLiteOk;
  }
};

}  // namespace

OwnedQuantization::OwnedQuantization(TfLiteQuantizationParams params, TfLiteType type)
    : OwnedQuantization(TfLiteQuantization{}) {
  if (IsMeant(params, type)) Assign(1, &params.scale, ArrayOf({params.zero_point}).get(), 0);
}

void OwnedQuantization::Assign(int count, const float *scales, const TfLiteIntArray *zero_points,
                               int axis) {
  auto *affine = static_cast<TfLiteAffineQuantization *>(
      Allocated(std::calloc(1, sizeof(TfLiteAffineQuantization))));
  value_ = {kTfLiteAffineQuantization, affine};
  affine->quantized_dimension = axis;
  affine->zero_point = Allocated(TfLiteIntArrayCopy(zero_points));
  affine->scale = Allocated(TfLiteFloatArrayCreate(count));
  std::copy_n(scales, count, affine->scale->data);
}

void OwnedQuantization::CopyIfShared(const TfLiteQuantization &other) {
  if (value_.params != other.params) return;
  const TfLiteAffineQuantization *affine = AffineOf(Release());
  if (!affine) return;
  Assign(affine->scale->size, affine->scale->data, affine->zero_point, affine->quantized_dimension);
}

OwnedQuantization::~OwnedQuantization() {
  TfLiteTensor holder{};
  holder.quantization = value_;
  lite_tensor_release(&holder);
}

bool OwnedQuantization::IsSameAs(const TfLiteQuantization &other) const {
  const TfLiteAffineQuantization *a = AffineOf(value_), *b = AffineOf(other);
  if (!a || !b) return a == b;
  return TfLiteIntArrayEqual(a->zero_point, b->zero_point) &&
         std::equal(a->scale->data, a->scale->data + a->scale->size, b->scale->data,
                    b->scale->data + b->scale->size);
}

Draft::~Draft() {
  for (TfLiteTensor &tensor : tensors_) lite_tensor_release(&tensor);
}

void Draft::AddTensors(int count) {
  TfLiteTensor blank{};
  blank.buffer_handle = kTfLiteNullBufferHandle;
  tensors_.resize(tensors_.size() + static_cast<size_t>(count), blank);
  graph_->tensor_count_ = tensors_.size();
}

bool Draft::SetTensor(TensorSpec &spec, twite_error *error) {
  TfLiteTensor made{};
  OwnedArray shape = ArrayOf(spec.shape);
  if (!lite_byte_count(spec.type, shape.get(), &made.bytes)) {
    return lite_fail(error, "the shape of tensor %d is negative or too large", spec.index);
  }
  if (spec.is_constant) {
    if (spec.type == kTfLiteString) made.bytes = spec.bytes;
    if (spec.bytes != made.bytes || (!spec.buffer && made.bytes)) {
      return lite_fail(error, "tensor %d needs %zu bytes, but is given %zu", spec.index, made.bytes,
                       spec.buffer ? spec.bytes : 0);
    }
    made.data.raw_const = spec.buffer;
    made.allocation_type = kTfLiteMmapRo;
  } else if (spec.type == kTfLiteString) {
    made.allocation_type = kTfLiteDynamic;
  } else {
    made.allocation_type = spec.is_variable ? kTfLiteArenaRwPersistent : kTfLiteArenaRw;
  }
  const TfLiteAffineQuantization *affine = AffineOf(spec.quantization.get());
  if (affine && affine->scale->size == 1 && affine->zero_point->size == 1) {
    made.params = {affine->scale->data[0], affine->zero_point->data[0]};
  }
  made.type = spec.type;
  made.name = Keep(spec.name ? spec.name : "");
  made.is_variable = spec.is_variable;
  made.buffer_handle = kTfLiteNullBufferHandle;
  made.dims = shape.release();
  made.quantization = spec.quantization.Release();
  lite_tensor_release(tensor(spec.index));
  *tensor(spec.index) = made;
  return true;
}

bool Draft::Resize(int index, const std::vector<int> &shape, twite_error *error) {
  TfLiteTensor *input = tensor(index);
  OwnedArray dims = ArrayOf(shape);
  size_t bytes;
  if (input->allocation_type == kTfLiteMmapRo) {
    return lite_fail(error, "tensor %d is a constant, and cannot be resized", index);
  }
  if (!lite_byte_count(input->type, dims.get(), &bytes)) {
    return lite_fail(error, "the shape of tensor %d is negative or too large", index);
  }
  if (input->type != kTfLiteString) input->bytes = bytes;
  TfLiteIntArrayFree(std::exchange(input->dims, dims.release()));
  return true;
}

void Draft::SetVariables(std::vector<int> variables) {
  for (int index : variables) tensor(index)->is_variable = true;
  graph_->variables_ = std::move(variables);
}

bool Draft::AddNode(const std::vector<int> &inputs, const std::vector<int> &outputs,
                    Subgraph::NodeAndRegistration node, twite_error *error) {
  TfLiteRegistration &registration = node.second;
  if (node.first.builtin_data && !IsOwnKernel(registration)) {
    std::free(node.first.builtin_data);
    return lite_fail(error, "a kernel of the caller's own takes init_data, but no builtin_data");
  }
  if (registration.custom_name) registration.custom_name = Keep(registration.custom_name);
  if (node.first.custom_initial_data) {
    node.first.custom_initial_data =
        Keep({static_cast<const char *>(node.first.custom_initial_data),
              static_cast<size_t>(node.first.custom_initial_data_size)});
  }
  graph_->AddNode(inputs, outputs, {}, node);
  return true;
}

// TensorFlow Lite runs every node, and lets any tensor be written. So what is read before a node
// writes it counts as an input, and a result that no node reads as an output.
void Draft::FindPorts(std::vector<int> *inputs, std::vector<int> *outputs) const {
  std::vector<bool> has_value(tensors_.size()), is_wanted(tensors_.size());
  auto need = [&](int index) {
    if (index < 0 || has_value[index]) return;
    has_value[index] = true;
    const TfLiteTensor &tensor = tensors_[index];
    if (tensor.allocation_type != kTfLiteMmapRo && !tensor.is_variable) inputs->push_back(index);
  };
  for (int index : graph_->inputs()) need(index);
  std::vector<int> results;
  for (const auto &[node, registration] : graph_->nodes_and_registration()) {
    for (int index : TfLiteIntArrayView(node.inputs)) {
      need(index);
      if (index >= 0) is_wanted[index] = true;
    }
    for (int index : TfLiteIntArrayView(node.outputs)) {
      has_value[index] = true;
      results.push_back(index);
    }
  }
  *outputs = graph_->outputs();
  for (int index : *outputs) {
    need(index);
    is_wanted[index] = true;
  }
  for (int index : results) {
    if (!is_wanted[index]) outputs->push_back(index);
  }
}

OwnedModel Draft::Finish(TfLiteInterpreterOptions *options, twite_error *error) {
  std::vector<TfLiteTensor> records(tensors_.begin(), tensors_.end());
  Listing listing{};
  listing.tensors = records.data();
  listing.tensors_size = records.size();
  listing.GetNodeAndRegistration = Listing::Get;
  listing.nodes = graph_->nodes_and_registration();
  TfLiteReshapeParams no_shape{};
  int position = 0;
  for (auto &[node, registration] : listing.nodes) {
    if (!IsOwnKernel(registration)) {
      // twite finds operators by name, and these need not have one of their own.
      std::string name = registration.custom_name ? registration.custom_name : "node";
      registration.custom_name = Keep(name + " #" + std::to_string(position));
      registration.builtin_code = BuiltinOperator_CUSTOM;
      TfLiteInterpreterOptionsAddCustomOp(options, registration.custom_name, &registration, 1, 1);
    } else if (registration.builtin_code == BuiltinOperator_RESHAPE && !node.builtin_data) {
      node.builtin_data = &no_shape;
    }
    position++;
  }
  std::vector<int> inputs, outputs;
  FindPorts(&inputs, &outputs);
  twite_model *model = lite_model_of_graph(&listing, ArrayOf(graph_->execution_plan()).get(),
                                           ArrayOf(inputs).get(), ArrayOf(outputs).get(), error);
  return OwnedModel(model ? Allocated(lite_model_adopt(model)) : nullptr);
}

void Draft::HandOver(TfLiteInterpreter *engine) {
  for (int i = 0; i < static_cast<int>(tensors_.size()); i++) {
    const TfLiteTensor *own = tensor(i);
    if (!lite_tensor_is_dynamic(own) || !own->data.data) continue;
    TfLiteTensorCopyFromBuffer(TfLiteInterpreterGetTensor(engine, i), own->data.data, own->bytes);
  }
}

void Draft::Follow(TfLiteInterpreter *engine) {
  for (int i = 0; i < static_cast<int>(tensors_.size()); i++) {
    TfLiteTensor *own = tensor(i);
    if (!lite_tensor_is_in_arena(own)) continue;
    const TfLiteTensor *live = TfLiteInterpreterGetTensor(engine, i);
    own->data.data = live ? live->data.data : nullptr;
    if (!live) continue;
    if (!lite_int_array_assign(&own->dims, live->dims->size, live->dims->data)) {
      throw std::bad_alloc();
    }
    own->bytes = live->bytes;
  }
}

}  // namespace tflite
