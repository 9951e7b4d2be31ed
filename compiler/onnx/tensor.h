#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "compiler/onnx/allowance.h"
#include "compiler/onnx/external_data.h"
#include "vm/tensor.h"

namespace kiln::onnx {

// Where a model's tensors keep their data.
struct Storage {
  Memory file;  // owns the bytes of every message
  ExternalData& external;
  Allowance& allowance;
  const Allocator& allocator;
};

struct NamedArray {
  std::string_view name;
  Array array;
};

// From a TensorProto and a SparseTensorProto. Both give dense arrays.
NamedArray read_tensor(std::string_view bytes, const Storage& storage);
NamedArray read_sparse_tensor(std::string_view bytes, const Storage& storage);

// From a TensorProto.DataType.
DType read_dtype(int64_t number);
// The same for any that ONNX has, supported or not.
std::string dtype_text(int64_t number);
// Array::describe, but an impossible shape is the model's fault and not the caller's.
Array describe_stored(DType dtype, std::span<const int64_t> shape);

}  // namespace kiln::onnx
