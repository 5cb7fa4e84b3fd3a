// Writes a network's graph, its profile and its layers' values, in Arm NN's formats.
#include "reports.hpp"

#include <chrono>
#include <cmath>
#include <iomanip>
#include <numeric>

#include "armnn/Logging.hpp"
#include "text.hpp"

namespace twite::arm {
namespace {

// The stream of a program may have a locale that groups digits, which neither format allows.
std::ostringstream PlainText() {
  std::ostringstream text;
  text.imbue(std::locale::classic());
  return text;
}

// ---- The graph ----

// An input, an output, or a node of the main subgraph that the passes have left.
struct Layer {
  std::string type, name, backend;
  std::vector<const twite_tensor *> inputs, outputs;
};

std::vector<const twite_tensor *> Operands(const twite_runner *runner, int node, bool outputs) {
  const twite_network *network = twite_runner_network(runner);
  int count = 0;
  const int32_t *indices = twite_inspect_operands(network, 0, node, outputs, &count);
  std::vector<const twite_tensor *> tensors;
  for (int i = 0; i < count; i++) {
    if (indices[i] >= 0) tensors.push_back(twite_inspect_tensor(network, runner, 0, indices[i]));
  }
  return tensors;
}

std::vector<Layer> Layers(const twite_runner *runner) {
  const twite_model *model = twite_runner_model(runner);
  const twite_network *network = twite_runner_network(runner);
  auto planned = [&](const twite_tensor *stored) {
    return twite_inspect_tensor(network, runner, 0, twite_tensor_index(stored));
  };
  std::vector<Layer> layers;
  for (int i = 0; const twite_tensor *input = twite_model_input(model, 0, i); i++) {
    layers.push_back({"Input", twite_tensor_name(input), "", {}, {planned(input)}});
  }
  twite_node_report node;
  for (int i = 0; twite_inspect_node(network, 0, i, &node); i++) {
    layers.push_back({node.name, LayerName(node.name, 0, node.operator_index),
                      node.backend ? BackendName(node.backend) : "", Operands(runner, i, false),
                      Operands(runner, i, true)});
  }
  for (int i = 0; const twite_tensor *output = twite_model_output(model, 0, i); i++) {
    layers.push_back({"Output", twite_tensor_name(output), "", {planned(output)}, {}});
  }
  return layers;
}

// Graphviz reads entities in every label, and the other characters in that of a record. It also
// refuses a string of over 16 KiB.
std::string RecordText(const std::string &text) {
  constexpr size_t kLongest = 1024;
  std::string result;
  for (char each : Escaped(text.substr(0, kLongest), "\\\"{}|<>")) {
    result += each == '&' ? "&amp;" : std::string(1, each);
  }
  return text.size() > kLongest ? result + "..." : result;
}

std::string GraphAsJson(const twite_runner *runner) {
  std::ostringstream json = PlainText();
  json << "\t\t\"Graph\": [";
  const char *separator = "\n";
  for (const Layer &layer : Layers(runner)) {
    json << std::exchange(separator, ",\n") << "\t\t\t{\"Name\": " << JsonString(layer.name);
    if (!layer.backend.empty()) json << ", \"Backend\": " << JsonString(layer.backend);
    for (const auto *side : {&layer.inputs, &layer.outputs}) {
      for (size_t i = 0; i < side->size(); i++) {
        json << (side == &layer.inputs ? ", \"Input " : ", \"Output ") << i
             << "\": {\"Name\": " << JsonString(twite_tensor_name((*side)[i]))
             << ", \"Shape\": " << JsonString(ShapeText((*side)[i])) << "}";
      }
    }
    json << "}";
  }
  json << "\n\t\t]";
  return json.str();
}

// ---- The profile ----

// Writes an event and its times. The caller adds the events within it, and the closing brace.
void OpenEvent(std::ostream &json, size_t depth, const std::string &label, size_t number,
               const std::vector<double> &microseconds) {
  std::string line = "\n" + std::string(depth, '\t'), suffix = "_#" + std::to_string(number);
  json << line << JsonString(label + suffix) << ": {" << line << "\t\"type\": \"Event\"," << line
       << "\t\"Wall clock time" << suffix << "\": {" << line << "\t\t\"type\": \"Measurement\","
       << line << "\t\t\"raw\": [";
  for (size_t i = 0; i < microseconds.size(); i++) {
    json << (i ? "," : "") << line << "\t\t\t" << microseconds[i];
  }
  json << line << "\t\t]," << line << "\t\t\"unit\": \"us\"" << line << "\t}";
}

// ---- The layers' values ----

template <typename Element>
void WriteValues(const twite_tensor *tensor, std::ostream &json) {
  const auto *values = static_cast<const Element *>(twite_tensor_data(tensor, nullptr));
  size_t count = twite_tensor_bytes(tensor) / sizeof(Element);
  if (!values || !count) return;
  auto write = [&](Element value) {
    const char *quote = std::isfinite(static_cast<double>(value)) ? "" : "\"";
    json << quote << +value << quote;
  };
  json << ", \"min\": ";
  write(*std::min_element(values, values + count));
  json << ", \"max\": ";
  write(*std::max_element(values, values + count));
  json << ", \"data\": ";
  // The number of lists that start, and so of those that end, just before an element.
  auto boundaries = [&](size_t at) {
    size_t lists = 0, span = 1;
    for (int axis = twite_tensor_rank(tensor) - 1; axis >= 0; axis--) {
      span *= static_cast<size_t>(twite_tensor_shape(tensor)[axis]);
      lists += at % span == 0;
    }
    return lists;
  };
  for (size_t i = 0; i < count; i++) {
    json << (i ? ", " : "") << std::string(boundaries(i), '[');
    write(values[i]);
    json << std::string(boundaries(i + 1), ']');
  }
}

void WriteValues(const twite_tensor *tensor, std::ostream &json) {
  switch (twite_tensor_type(tensor)) {
    case TWITE_FLOAT32: return WriteValues<float>(tensor, json);
    case TWITE_BOOL:
    case TWITE_UINT8: return WriteValues<uint8_t>(tensor, json);
    case TWITE_INT8: return WriteValues<int8_t>(tensor, json);
    case TWITE_INT16: return WriteValues<int16_t>(tensor, json);
    case TWITE_INT32: return WriteValues<int32_t>(tensor, json);
    case TWITE_INT64: return WriteValues<int64_t>(tensor, json);
    default: json << ", \"type\": " << JsonString(twite_type_name(twite_tensor_type(tensor)));
  }
}

}  // namespace

armnn::Status OptimizedNetwork::PrintGraph() {
  for (const Layer &layer : Layers(runner.get())) {
    std::string line = Printable(layer.name) + " " + layer.backend;
    for (const twite_tensor *input : layer.inputs) line.append(" ").append(ShapeText(input));
    line += " ->";
    for (const twite_tensor *output : layer.outputs) line.append(" ").append(ShapeText(output));
    ARMNN_LOG(info) << line;
  }
  return armnn::Status::Success;
}

armnn::Status OptimizedNetwork::SerializeToDot(std::ostream &stream) const {
  std::ostringstream dot = PlainText();
  dot << "digraph Optimized {\n    node [shape=\"record\"];\n";
  std::map<const twite_tensor *, size_t> writers;
  size_t id = 0;
  for (const Layer &layer : Layers(runner.get())) {
    dot << "    " << id << " [label=\"{" << RecordText(layer.type)
        << "|LayerName : " << RecordText(layer.name) << "\\l";
    if (!layer.backend.empty()) dot << "BackendID : " << layer.backend << "\\l";
    dot << "}\"];\n";
    for (const twite_tensor *input : layer.inputs) {
      auto writer = writers.find(input);
      if (writer == writers.end()) continue;
      dot << "    " << writer->second << " -> " << id << " [label=\"" << ShapeText(input)
          << "\"];\n";
    }
    for (const twite_tensor *output : layer.outputs) writers[output] = id;
    id++;
  }
  stream << dot.str() << "}\n";
  return stream ? armnn::Status::Success : armnn::Status::Failure;
}

// The times of one inference, in the order in which its steps first ran.
struct Profiler::Recording {
  // An exception must not pass through the engine's C frames.
  static void Notify(void *context, const twite_event *event) noexcept {
    auto &self = *static_cast<Recording *>(context);
    if (event->kind != TWITE_EVENT_STEP) return;
    try {
      Key key{event->subgraph, event->step.operator_index, event->step.name, event->step.kernel};
      auto [place, is_new] = self.nanoseconds.try_emplace(key);
      if (is_new) self.order.push_back(key);
      place->second += event->end - event->start;
    } catch (const std::bad_alloc &) {
      self.is_whole = false;
    }
  }

  std::vector<Key> order;
  std::map<Key, uint64_t> nanoseconds;
  bool is_whole = true;
};

Profiler::Profiler(const twite_runner *runner) : graph_(GraphAsJson(runner)) {}

twite_status Profiler::Run(twite_runner *runner, twite_error *error) {
  if (!is_enabled_) return twite_runner_run(runner, error);
  Recording recording;
  twite_observer observer{Recording::Notify, &recording};
  twite_inspect_observe(runner, &observer);
  auto start = std::chrono::steady_clock::now();
  twite_status status = twite_runner_run(runner, error);
  std::chrono::duration<double, std::micro> time = std::chrono::steady_clock::now() - start;
  twite_inspect_observe(runner, nullptr);
  if (!recording.is_whole) throw std::bad_alloc();
  if (status == TWITE_OK) Add(recording, time.count());
  return status;
}

void Profiler::Add(const Recording &recording, double microseconds) {
  std::lock_guard<std::mutex> lock(mutex_);
  inferences_.push_back(microseconds);
  for (const Key &key : recording.order) {
    const auto &[subgraph, index, name, kernel] = key;
    if (!positions_.count(key)) {
      steps_.push_back({name, kernel, subgraph, index, {}});
      positions_[key] = steps_.size() - 1;
    }
    steps_[positions_[key]].microseconds.push_back(recording.nanoseconds.at(key) / 1e3);
  }
}

void Profiler::Print(std::ostream &stream) const {
  std::lock_guard<std::mutex> lock(mutex_);
  armnn::ProfilingDetailsMethod details = details_;
  bool has_graph = details != armnn::ProfilingDetailsMethod::Undefined;
  std::ostringstream json = PlainText();
  json << std::fixed << "{\n\t\"ArmNN\": {";
  if (has_graph) json << "\n" << graph_;
  if (details != armnn::ProfilingDetailsMethod::DetailsOnly && !inferences_.empty()) {
    json << (has_graph ? "," : "");
    OpenEvent(json, 2, "inference_measurements", 1, inferences_);
    json << ",";
    OpenEvent(json, 3, "Execute", 2, inferences_);
    size_t number = 2;
    for (const Step &step : steps_) {
      json << ",";
      OpenEvent(json, 4, step.name + "_Execute", ++number, step.microseconds);
      json << ",\n\t\t\t\t\t\"Layer\": "
           << JsonString(LayerName(step.name.c_str(), step.subgraph, step.operator_index))
           << ",\n\t\t\t\t\t\"Kernel\": " << JsonString(step.kernel) << "\n\t\t\t\t}";
    }
    json << "\n\t\t\t}\n\t\t}";
  }
  stream << json.str() << "\n\t}\n}\n";
}

void Profiler::AnalyzeEventsAndWriteResults(std::ostream &stream) const {
  std::lock_guard<std::mutex> lock(mutex_);
  std::map<std::string, std::vector<double>> events{{"EnqueueWorkload", inferences_}};
  for (const Step &step : steps_) {
    std::vector<double> &times = events[Printable(step.name) + "_Execute"];
    times.insert(times.end(), step.microseconds.begin(), step.microseconds.end());
  }
  std::ostringstream table = PlainText();
  table << std::fixed
        << "Event Stats - Name | Avg (ms) | Min (ms) | Max (ms) | Total (ms) | Count\n";
  for (const auto &[name, times] : events) {
    if (times.empty()) continue;
    double total = std::accumulate(times.begin(), times.end(), 0.0);
    auto [least, most] = std::minmax_element(times.begin(), times.end());
    table << '\t' << std::setw(50) << name;
    for (double time : {total / times.size(), *least, *most, total}) {
      table << ' ' << std::setw(12) << time / 1e3;
    }
    table << ' ' << std::setw(9) << times.size() << '\n';
  }
  stream << table.str();
}

void PrintLayers(twite_runner *runner, int subgraph, std::ostream &stream) {
  const twite_model *model = twite_runner_model(runner);
  for (int i = 0; const char *name = twite_model_operator_name(model, subgraph, i); i++) {
    int count = 0;
    const int32_t *outputs = twite_model_operator_outputs(model, subgraph, i, &count);
    for (int slot = 0; slot < count; slot++) {
      const twite_tensor *tensor = twite_runner_tensor(runner, outputs[slot]);
      std::ostringstream json = PlainText();
      json << "{ \"layerGuid\": " << i
           << ", \"layerName\": " << JsonString(LayerName(name, subgraph, i))
           << ", \"outputSlot\": " << slot << ", \"shape\": " << ShapeText(tensor);
      WriteValues(tensor, json);
      stream << json.str() << " }\n";
    }
  }
}

}  // namespace twite::arm
