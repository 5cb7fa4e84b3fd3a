// The NNAPI delegate, and the flags with which TensorFlow Lite's examples choose a delegate.
#include <algorithm>
#include <cstdlib>
#include <mutex>

#include "support.h"
#include "tensorflow/lite/delegates/external/external_delegate.h"
#include "tensorflow/lite/delegates/gpu/delegate.h"
#include "tensorflow/lite/delegates/nnapi/nnapi_delegate.h"
#include "tensorflow/lite/delegates/xnnpack/xnnpack_delegate.h"
#include "tensorflow/lite/tools/delegates/delegate_provider.h"

namespace tflite {

// ---- NNAPI ----

namespace {

TfLiteStatus LeaveToCpu(TfLiteContext *, TfLiteDelegate *) { return kTfLiteOk; }

void Keep(const char *&text, std::string &copy) {
  if (text) text = copy.assign(text).c_str();
}

}  // namespace

bool IsNnApiDelegate(const TfLiteDelegate &delegate) {
  return delegate.Prepare == LeaveToCpu && delegate.data_ == &delegate;
}

StatefulNnApiDelegate::StatefulNnApiDelegate() : StatefulNnApiDelegate(Options()) {}

StatefulNnApiDelegate::StatefulNnApiDelegate(Options options)
    : TfLiteDelegate{}, options_(options) {
  data_ = static_cast<TfLiteDelegate *>(this);
  Prepare = LeaveToCpu;
  Keep(options_.accelerator_name, accelerator_name_);
  Keep(options_.cache_dir, cache_dir_);
  Keep(options_.model_token, model_token_);
}

StatefulNnApiDelegate::Options StatefulNnApiDelegate::GetOptions(TfLiteDelegate *delegate) {
  return static_cast<StatefulNnApiDelegate *>(delegate)->options_;
}

TfLiteDelegate *NnApiDelegate() {
  static auto *const delegate = new StatefulNnApiDelegate;
  return delegate;
}

TfLiteDelegate *NnApiDelegate(const char *accelerator_name) {
  if (!accelerator_name) return NnApiDelegate();
  static std::mutex mutex;
  static auto *const named = new std::map<std::string, StatefulNnApiDelegate>;
  StatefulNnApiDelegate::Options options;
  options.accelerator_name = accelerator_name;
  std::lock_guard<std::mutex> lock(mutex);
  return &named->try_emplace(accelerator_name, options).first->second;
}

// ---- Flags ----

Flag::Flag(std::string name, std::string fallback, std::string usage, FlagType type, Take take)
    : name_(std::move(name)),
      fallback_(std::move(fallback)),
      usage_(std::move(usage)),
      type_(type),
      take_(std::move(take)) {}

bool Flag::Read(const std::string &text, bool *value) {
  *value = text == "true" || text == "1" || text.empty();
  return *value || text == "false" || text == "0";
}

bool Flag::Read(const std::string &text, std::string *value) {
  *value = text;
  return true;
}

bool Flags::Parse(int *argc, const char **argv, const std::vector<Flag> &flags) {
  std::vector<bool> is_taken(static_cast<size_t>(*argc));
  bool succeeded = true;
  int next_positional = 1;
  for (const Flag &flag : flags) {
    std::string prefix = "--" + flag.name_ + "=";
    bool is_given = false;
    for (int i = 1; i < *argc; i++) {
      std::string word = argv[i];
      if (flag.type_ == Flag::kPositional) {
        if (i != next_positional) continue;
      } else {
        if (word + "=" != prefix && word.compare(0, prefix.size(), prefix) != 0) continue;
        word.erase(0, prefix.size());
      }
      is_given = is_taken[i] = true;
      if (flag.take_(word, i)) continue;
      DefaultErrorReporter()->Report("'%s' is not a value for %s", word.c_str(),
                                     flag.name_.c_str());
      succeeded = false;
    }
    next_positional += flag.type_ == Flag::kPositional;
    if (is_given || flag.type_ == Flag::kOptional) continue;
    DefaultErrorReporter()->Report("the flag %s is required", flag.name_.c_str());
    succeeded = false;
  }
  int kept = std::min(*argc, 1);
  for (int i = 1; i < *argc; i++) {
    if (!is_taken[i]) argv[kept++] = argv[i];
  }
  if (kept < *argc) argv[kept] = nullptr;
  *argc = kept;
  return succeeded && (kept < 2 || std::string(argv[1]) != "--help");
}

std::string Flags::Usage(const std::string &program, const std::vector<Flag> &flags) {
  std::string call = "usage: " + program, lines;
  for (const Flag &flag : flags) {
    bool is_positional = flag.type_ == Flag::kPositional;
    if (is_positional) call += " <" + flag.name_ + ">";
    lines += is_positional ? "\t" + flag.name_ : "\t--" + flag.name_ + "=" + flag.fallback_;
    lines += "\t" + flag.usage_ + "\n";
  }
  return call + "\nFlags:\n" + lines;
}

namespace tools {

ToolParam &ToolParams::Find(const std::string &name, ToolParam::Kind kind) const {
  auto found = params_.find(name);
  if (found != params_.end() && found->second->kind_ == kind) return *found->second;
  DefaultErrorReporter()->Report("there is no parameter '%s' of that type", name.c_str());
  std::abort();
}

// ---- Delegates by flag ----

namespace {

template <class Visit>
void ForEachParam(Visit visit) {
  visit("num_threads", int32_t{-1}, "The number of threads of the XNNPACK delegate");
  visit("use_xnnpack", false, "Round as XNNPACK does");
  visit("xnnpack_force_fp16", false, "Let float32 layers compute in half precision");
  visit("use_gpu", false, "Run on OpenCL");
  visit("gpu_precision_loss_allowed", true, "Let the GPU compute in half precision");
  visit("use_nnapi", false, "Ask for NNAPI, for which the CPU stands in");
  visit("nnapi_allow_fp16", false, "Has no effect without NNAPI");
  visit("external_delegate_path", std::string(), "twite's or Arm NN's delegate");
  visit("external_delegate_options", std::string(), "Its options, as key:value;key:value");
}

TfLiteDelegatePtr MakeXnnpack(const ToolParams &params) {
  TfLiteXNNPackDelegateOptions options = TfLiteXNNPackDelegateOptionsDefault();
  options.num_threads = params.Get<int32_t>("num_threads");
  if (params.Get<bool>("xnnpack_force_fp16")) {
    options.flags |= TFLITE_XNNPACK_DELEGATE_FLAG_FORCE_FP16;
  }
  return {TfLiteXNNPackDelegateCreate(&options), TfLiteXNNPackDelegateDelete};
}

TfLiteDelegatePtr MakeGpu(const ToolParams &params) {
  TfLiteGpuDelegateOptionsV2 options = TfLiteGpuDelegateOptionsV2Default();
  options.is_precision_loss_allowed = params.Get<bool>("gpu_precision_loss_allowed");
  return {TfLiteGpuDelegateV2Create(&options), TfLiteGpuDelegateV2Delete};
}

TfLiteDelegatePtr MakeExternal(const ToolParams &params) {
  auto path = params.Get<std::string>("external_delegate_path");
  std::istringstream listed(params.Get<std::string>("external_delegate_options"));
  std::map<std::string, std::string> pairs;
  for (std::string pair; std::getline(listed, pair, ';');) {
    size_t colon = std::min(pair.find(':'), pair.size());
    if (!pair.empty()) pairs[pair.substr(0, colon)] = pair.substr(std::min(colon + 1, pair.size()));
  }
  TfLiteExternalDelegateOptions options = TfLiteExternalDelegateOptionsDefault(path.c_str());
  bool fits = std::all_of(pairs.begin(), pairs.end(), [&options](const auto &pair) {
    return options.insert(&options, pair.first.c_str(), pair.second.c_str()) == kTfLiteOk;
  });
  return {fits ? TfLiteExternalDelegateCreate(&options) : nullptr, TfLiteExternalDelegateDelete};
}

}  // namespace

void ProvidedDelegateList::AddAllDelegateParams() const {
  ForEachParam([this](const char *name, const auto &fallback, const char *) {
    params_->AddParam(name, ToolParam::Create(fallback));
  });
}

void ProvidedDelegateList::AppendCmdlineFlags(std::vector<Flag> &flags) const {
  ForEachParam([&](const char *name, const auto &fallback, const char *usage) {
    auto set = [params = params_, name](const auto &value, int at) {
      params->Set(name, value, at);
    };
    flags.push_back(Flag::WithHook(name, set, fallback, usage));
  });
}

void ProvidedDelegateList::RemoveCmdlineFlag(std::vector<Flag> &flags,
                                             const std::string &name) const {
  auto is_it = [&name](const Flag &flag) { return flag.GetFlagName() == name; };
  flags.erase(std::remove_if(flags.begin(), flags.end(), is_it), flags.end());
}

std::vector<ProvidedDelegateList::ProvidedDelegate> ProvidedDelegateList::CreateAllRankedDelegates(
    const ToolParams &params) const {
  static constexpr DelegateProvider kXnnpack("XNNPACK"), kGpu("GPU"), kNnApi("NNAPI"),
      kExternal("EXTERNAL");
  std::vector<ProvidedDelegate> made;
  auto add = [&made](const DelegateProvider &provider, TfLiteDelegatePtr delegate, int rank) {
    auto later = std::find_if(made.begin(), made.end(),
                              [rank](const ProvidedDelegate &other) { return other.rank > rank; });
    made.insert(later, {&provider, std::move(delegate), rank});
  };
  if (params.Get<bool>("use_gpu")) add(kGpu, MakeGpu(params), params.GetPosition<bool>("use_gpu"));
  if (params.Get<bool>("use_nnapi")) {
    add(kNnApi, {NnApiDelegate(), [](TfLiteDelegate *) {}}, params.GetPosition<bool>("use_nnapi"));
  }
  if (!params.Get<std::string>("external_delegate_path").empty()) {
    add(kExternal, MakeExternal(params), params.GetPosition<std::string>("external_delegate_path"));
  }
  if (params.Get<bool>("use_xnnpack")) {
    add(kXnnpack, MakeXnnpack(params), params.GetPosition<bool>("use_xnnpack"));
  }
  return made;
}

}  // namespace tools
}  // namespace tflite
