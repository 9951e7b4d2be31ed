#include "compiler/onnx/reader.h"

#include <algorithm>
#include <set>

#include "compiler/onnx/context.h"
#include "compiler/onnx/file.h"
#include "compiler/onnx/message.h"
#include "compiler/onnx/other_formats.h"
#include "compiler/onnx/port.h"
#include "compiler/onnx/read_graph.h"
#include "compiler/onnx/schema.h"

namespace kiln {
namespace {

using namespace onnx;

// ONNX has no magic number, but writers put ir_version first, and this is that field's key.
constexpr char kFirstByte = 0x08;

// `symptom` explains the failure if the file does begin like a model.
[[noreturn]] void refuse(std::string_view file, std::string_view symptom) {
  if (file.empty()) fail(Status::InvalidModel, "the model is empty (0 bytes)");
  if (const auto format = recognize_other_format(file)) {
    fail(Status::InvalidModel, "this is not an ONNX model but {}", *format);
  }
  if (file.front() != kFirstByte) fail(Status::InvalidModel, "this is not an ONNX model");
  fail(Status::InvalidModel, "{}", symptom);
}

// A cut anywhere in a model breaks its outermost message, which tells a short file from a damaged one.
std::string_view find_graph(std::string_view file) {
  try {
    if (const auto graph = Message<ModelField>(file).find<std::string_view>(ModelField::Graph)) return *graph;
  } catch (const protozero::end_of_buffer_exception&) {
    refuse(file, fmt::format("the model is truncated: it ends inside a field, after {} bytes", file.size()));
  }
  refuse(file, "there is no graph, so this is truncated or not an ONNX model");
}

void describe(const Message<ModelField>& model, const Opsets& opsets, const Functions& functions, Survey& survey) {
  const std::string_view producer = model.bytes(ModelField::ProducerName);
  const std::string_view version = model.bytes(ModelField::ProducerVersion);
  survey.format = fmt::format("IR version {}; opsets {}", model.integer(ModelField::IrVersion), opsets.text());
  if (functions.count() > 0) survey.format += fmt::format("; functions: {}", functions.count());
  if (!producer.empty()) survey.format += fmt::format("; from {}{}{}", producer, version.empty() ? "" : " ", version);

  const Message<GraphField> graph(model.bytes(ModelField::Graph));
  std::set<std::string_view> fed;
  for (const GraphPort& input : survey.graph.inputs) fed.insert(survey.graph.values[input.value].name);
  for (const std::string_view port : graph.all<std::string_view>(GraphField::Input)) {
    if (fed.contains(text_of(read_port_name(port)))) survey.inputs.push_back(read_port_text(port));
  }
  for (const std::string_view port : graph.all<std::string_view>(GraphField::Output)) {
    survey.outputs.push_back(read_port_text(port));
    survey.obstacles.note_failure_of([&] { require_tensor("output", port); });
  }
}

// Only with `is_survey` does it fill in more than the graph.
Survey read_model(const Memory& bytes, size_t size, ExternalData external, const Allocator& allocator, bool is_survey) {
  const std::string_view file(reinterpret_cast<const char*>(bytes.get()), size);
  try {
    const std::string_view graph = find_graph(file);
    const Message<ModelField> model(file);
    const Opsets opsets(model.all<std::string_view>(ModelField::OpsetImport));
    const Functions functions(model.all<std::string_view>(ModelField::Functions), opsets);
    Allowance allowance(size);
    Survey survey;
    survey.graph = read_graph(graph, opsets, functions, {bytes, external, allowance, allocator},
                              is_survey ? &survey.obstacles : nullptr);
    if (is_survey) describe(model, opsets, functions, survey);
    return survey;
  } catch (const protozero::exception&) {
    refuse(file, "the protobuf encoding is broken, so this is corrupt or not an ONNX model");
  }
}

Survey read_model_file(const std::filesystem::path& path, const Allocator& allocator, bool is_survey) {
  return reading("file", path.native(), [&] {
    const size_t size = size_of_file(path);
    return read_model(read_file(path, size, allocator), size, ExternalData(path), allocator, is_survey);
  });
}

}  // namespace

Graph read_onnx_file(const std::string& path, const Allocator& allocator) {
  return read_model_file(path, allocator, false).graph;
}

Graph read_onnx(std::span<const std::byte> bytes, ExternalReader reader, const Allocator& allocator) {
  const Memory copy = allocator.allocate(bytes.size());
  std::ranges::copy(bytes, copy.get());
  return read_model(copy, bytes.size(), ExternalData(std::move(reader)), allocator, false).graph;
}

Survey read_onnx_file_past_obstacles(const std::string& path) { return read_model_file(path, {}, true); }

}  // namespace kiln
