#include "compiler/onnx/port.h"

#include <fmt/format.h>

#include <algorithm>

#include "compiler/onnx/context.h"
#include "compiler/onnx/message.h"
#include "compiler/onnx/schema.h"
#include "compiler/onnx/tensor.h"

namespace kiln::onnx {
namespace {

constexpr std::pair<TypeField, const char*> kOtherTypes[] = {
    {TypeField::Sequence, "a sequence"},          {TypeField::Map, "a map"},
    {TypeField::Opaque, "an opaque value"},       {TypeField::Optional, "an optional"},
    {TypeField::SparseTensor, "a sparse tensor"},
};

Message<TypeField> type_of(std::string_view value_info) {
  return Message<TypeField>(Message<ValueInfoField>(value_info).bytes(ValueInfoField::Type));
}

// Several exporters write a free size as -1.
Port::Dim read_dim(std::string_view bytes) {
  const Message<DimField> dim(bytes);
  const int64_t size = dim.find<int64_t>(DimField::Value).value_or(-1);
  if (size >= 0) return {.size = size};
  return {.name = text_of(dim.bytes(DimField::Param))};
}

std::vector<Port::Dim> read_shape(std::string_view bytes) {
  const auto dims = Message<ShapeField>(bytes).all<std::string_view>(ShapeField::Dim);
  if (dims.size() > kMaxRank) fail(Status::Unsupported, "it has {} axes, and the limit is {}", dims.size(), kMaxRank);
  std::vector<Port::Dim> shape(dims.size());
  std::ranges::transform(dims, shape.begin(), read_dim);
  return shape;
}

Port read_port(std::string_view bytes) {
  Port port{.name = text_of(read_port_name(bytes))};
  const Message<TensorTypeField> tensor(type_of(bytes).bytes(TypeField::Tensor));
  if (const int64_t number = tensor.integer(TensorTypeField::ElemType)) port.dtype = read_dtype(number);
  if (const auto shape = tensor.find<std::string_view>(TensorTypeField::Shape)) port.shape = read_shape(*shape);
  return port;
}

std::string size_text(const Port::Dim& dim) {
  if (dim.size >= 0) return std::to_string(dim.size);
  return dim.name.empty() ? "?" : dim.name;
}

std::string tensor_text(const Message<TensorTypeField>& tensor) {
  const std::string dtype = dtype_text(tensor.integer(TensorTypeField::ElemType));
  const auto shape = tensor.find<std::string_view>(TensorTypeField::Shape);
  if (!shape) return dtype + "[...]";
  std::vector<std::string> sizes;
  for (const std::string_view dim : Message<ShapeField>(*shape).all<std::string_view>(ShapeField::Dim)) {
    sizes.push_back(size_text(read_dim(dim)));
  }
  return fmt::format("{}[{}]", dtype, fmt::join(sizes, ", "));
}

}  // namespace

std::string read_port_text(std::string_view bytes) {
  const std::string name = text_of(read_port_name(bytes));
  for (const auto& [field, kind] : kOtherTypes) {
    if (type_of(bytes).has_message(field)) return fmt::format("{}: {}", name, kind);
  }
  return fmt::format("{}: {}", name, tensor_text(Message<TensorTypeField>(type_of(bytes).bytes(TypeField::Tensor))));
}

std::string_view read_port_name(std::string_view bytes) {
  return Message<ValueInfoField>(bytes).bytes(ValueInfoField::Name);
}

void require_tensor(std::string_view role, std::string_view bytes) {
  for (const auto& [field, kind] : kOtherTypes) {
    if (!type_of(bytes).has_message(field)) continue;
    fail(Status::Unsupported, "{} \"{}\" is {}, and kiln takes and gives only tensors", role,
         text_of(read_port_name(bytes)), kind);
  }
}

Port read_input_port(std::string_view bytes) {
  require_tensor("input", bytes);
  return reading("input", read_port_name(bytes), [&] {
    Port port = read_port(bytes);
    if (!port.dtype) fail(Status::InvalidModel, "it has no dtype");
    return port;
  });
}

// An output that is no tensor passes here: a subgraph may have one, and for a model any unknown ops come first.
Port read_output_port(std::string_view bytes) {
  return reading("output", read_port_name(bytes), [&] { return read_port(bytes); });
}

}  // namespace kiln::onnx
