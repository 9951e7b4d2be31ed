#include "compiler/onnx/attribute.h"

#include <algorithm>

#include "vm/error.h"

namespace kiln::onnx {
namespace {

template <class T>
Array array_of(DType dtype, std::span<const int64_t> shape, const T* values) {
  Array array = Array::allocate(dtype, shape);
  std::copy_n(values, array.elements(), reinterpret_cast<T*>(array.data));
  return array;
}

template <class T>
Array array_of(DType dtype, const std::vector<T>& values) {
  return array_of(dtype, std::array<int64_t, 1>{std::ssize(values)}, values.data());
}

}  // namespace

std::optional<Attribute> read_attribute(const Message<AttributeField>& attribute, const Storage& storage) {
  using Field = AttributeField;
  if (attribute.integer(Field::Type) == 0)
    fail(Status::InvalidModel, "attribute \"{}\" has no type", attribute.bytes(Field::Name));
  switch (static_cast<AttributeType>(attribute.integer(Field::Type))) {
    case AttributeType::Float: return attribute.find<float>(Field::Float).value_or(0);
    case AttributeType::Int: return attribute.integer(Field::Int);
    case AttributeType::String: return std::string(attribute.bytes(Field::String));
    case AttributeType::Tensor: return read_tensor(attribute.bytes(Field::Tensor), storage).array;
    case AttributeType::SparseTensor: return read_sparse_tensor(attribute.bytes(Field::SparseTensor), storage).array;
    case AttributeType::Graph: break;
    case AttributeType::Floats: return attribute.all<float>(Field::Floats);
    case AttributeType::Ints: return attribute.all<int64_t>(Field::Ints);
    case AttributeType::Strings: {
      const auto strings = attribute.all<std::string_view>(Field::Strings);
      return std::vector<std::string>(strings.begin(), strings.end());
    }
  }
  return std::nullopt;
}

Array constant_from(const Attributes& attributes) {
  if (attributes.size() != 1) {
    fail(Status::InvalidModel, "a Constant has {} values, and should have one", attributes.size());
  }
  const Attribute& value = attributes.begin()->second;
  if (const auto* array = std::get_if<Array>(&value)) return *array;
  if (const auto* number = std::get_if<float>(&value)) return array_of(DType::Float32, {}, number);
  if (const auto* number = std::get_if<int64_t>(&value)) return array_of(DType::Int64, {}, number);
  if (const auto* numbers = std::get_if<std::vector<float>>(&value)) return array_of(DType::Float32, *numbers);
  if (const auto* numbers = std::get_if<std::vector<int64_t>>(&value)) return array_of(DType::Int64, *numbers);
  fail(Status::Unsupported, "dtype string is not supported");
}

}  // namespace kiln::onnx
