// Models, and the error reporters.
#include <climits>
#include <cstdio>
#include <cstring>

#include "support.h"

namespace tflite {

int ErrorReporter::Report(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  int result = Report(format, arguments);
  va_end(arguments);
  return result;
}

int ErrorReporter::ReportError(void *, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  int result = Report(format, arguments);
  va_end(arguments);
  return result;
}

std::string Printable(std::string text, bool keeps_lines) {
  for (size_t i = 0; i < text.size(); i++) {
    auto byte = static_cast<unsigned char>(text[i]);
    // UTF-8 writes the control characters from U+0080 to U+009F as 0xC2 and that number.
    if (byte == 0xc2 && i + 1 < text.size() && (text[i + 1] & 0xe0) == 0x80)
      text.replace(i, 2, "?");
    if ((byte < ' ' && !(keeps_lines && byte == '\n')) || byte == 0x7f) text[i] = '?';
  }
  return text;
}

int StderrReporter::Report(const char *format, va_list arguments) {
  char text[2 * sizeof(twite_error::message)];
  int length = std::vsnprintf(text, sizeof text, format, arguments);
  if (length >= 0) std::fprintf(stderr, "ERROR: %s\n", Printable(text, true).c_str());
  return length;
}

ErrorReporter *DefaultErrorReporter() {
  static ErrorReporter *const reporter = new StderrReporter;
  return reporter;
}

namespace {

std::unique_ptr<FlatBufferModel::File> Adopt(twite_model *loaded, const twite_error &error,
                                             ErrorReporter *reporter) {
  if (!loaded) {
    reporter->Report("%s", error.message);
    return nullptr;
  }
  size_t size;
  const void *bytes = twite_inspect_file(loaded, &size);
  OwnedModel model(Allocated(lite_model_adopt(loaded)));
  return std::make_unique<FlatBufferModel::File>(std::move(model), Allocation(bytes, size));
}

}  // namespace

FlatBufferModel::FlatBufferModel(std::unique_ptr<File> file, ErrorReporter *reporter)
    : file_(std::move(file)), reporter_(reporter) {}

FlatBufferModel::~FlatBufferModel() = default;

FlatBufferModel::Ptr FlatBufferModel::Verify(std::unique_ptr<File> file, TfLiteVerifier *verifier,
                                             ErrorReporter *reporter) {
  if (!file) return nullptr;
  const Allocation &bytes = file->allocation;
  if (verifier && bytes.bytes() > INT_MAX) {
    reporter->Report("a TfLiteVerifier cannot be given a model of over 2 GiB");
    return nullptr;
  }
  if (verifier && !verifier->Verify(static_cast<const char *>(bytes.base()),
                                    static_cast<int>(bytes.bytes()), reporter)) {
    return nullptr;
  }
  return Ptr(new FlatBufferModel(std::move(file), reporter));
}

FlatBufferModel::Ptr FlatBufferModel::VerifyAndBuildFromFile(const char *path,
                                                             TfLiteVerifier *verifier,
                                                             ErrorReporter *reporter) {
  if (!reporter) reporter = DefaultErrorReporter();
  twite_error error;
  twite_model *loaded = twite_model_from_file(path, &error);
  return Verify(Adopt(loaded, error, reporter), verifier, reporter);
}

FlatBufferModel::Ptr FlatBufferModel::VerifyAndBuildFromBuffer(const char *buffer, size_t size,
                                                               TfLiteVerifier *verifier,
                                                               ErrorReporter *reporter) {
  if (!reporter) reporter = DefaultErrorReporter();
  twite_error error;
  twite_model *loaded = twite_model_from_memory(buffer, size, TWITE_BORROW, &error);
  return Verify(Adopt(loaded, error, reporter), verifier, reporter);
}

FlatBufferModel::Ptr FlatBufferModel::BuildFromFile(const char *path, ErrorReporter *reporter) {
  return VerifyAndBuildFromFile(path, nullptr, reporter);
}

FlatBufferModel::Ptr FlatBufferModel::BuildFromBuffer(const char *buffer, size_t size,
                                                      ErrorReporter *reporter) {
  return VerifyAndBuildFromBuffer(buffer, size, nullptr, reporter);
}

const Model *FlatBufferModel::GetModel() const { return file_.get(); }

const Allocation *FlatBufferModel::allocation() const { return &file_->allocation; }

std::map<std::string, std::string> FlatBufferModel::ReadAllMetadata() const {
  const twite_model *model = lite_model_contents(file_->model.get());
  std::map<std::string, std::string> entries;
  for (int i = 0; const char *name = twite_inspect_metadata_name(model, i); i++) {
    size_t size = 0;
    const auto *bytes = static_cast<const char *>(twite_model_metadata(model, name, &size));
    entries.try_emplace(name, bytes ? bytes : "", size);
  }
  return entries;
}

std::string FlatBufferModel::GetMinimumRuntime() const {
  size_t size = 0;
  const auto *text = static_cast<const char *>(
      twite_model_metadata(lite_model_contents(file_->model.get()), "min_runtime_version", &size));
  return text ? std::string(text, strnlen(text, size)) : std::string();
}

}  // namespace tflite
