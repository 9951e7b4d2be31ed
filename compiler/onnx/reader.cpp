#include "compiler/onnx/reader.h"

#include <algorithm>

#include "compiler/onnx/context.h"
#include "compiler/onnx/file.h"
#include "compiler/onnx/message.h"
#include "compiler/onnx/other_formats.h"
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

Graph read_model(const Storage& storage, size_t size) {
  const std::string_view file(reinterpret_cast<const char*>(storage.file.get()), size);
  try {
    const std::string_view graph = find_graph(file);
    const Opsets opsets(Message<ModelField>(file).all<std::string_view>(ModelField::OpsetImport));
    return read_graph(graph, opsets, storage);
  } catch (const protozero::exception&) {
    refuse(file, "the protobuf encoding is broken, so this is corrupt or not an ONNX model");
  }
}

}  // namespace

Graph read_onnx_file(const std::string& path) {
  return reading("file", path, [&] {
    const size_t size = size_of_file(path);
    return read_model({read_file(path, 0, size), std::filesystem::path(path).parent_path()}, size);
  });
}

Graph read_onnx(std::span<const std::byte> bytes) {
  const Storage storage{.file = allocate_host(bytes.size())};
  std::ranges::copy(bytes, storage.file.get());
  return read_model(storage, bytes.size());
}

}  // namespace kiln
