#include <algorithm>
#include <cstring>

#include "compiler/onnx/context.h"
#include "compiler/onnx/message.h"
#include "compiler/onnx/schema.h"
#include "compiler/onnx/tensor.h"

namespace kiln::onnx {
namespace {

// The row-major position of an entry, whose row of `indices` holds one coordinate for each of the `extents`.
int64_t position_of(int64_t entry, const Array& indices, std::span<const int64_t> extents) {
  int64_t position = 0;
  for (size_t axis = 0; axis < extents.size(); ++axis) {
    int64_t index = 0;
    std::memcpy(&index, indices.data + (entry * extents.size() + axis) * sizeof index, sizeof index);
    if (index < 0 || index >= extents[axis]) {
      fail(Status::InvalidModel, "index {} is outside [0, {})", index, extents[axis]);
    }
    position = position * extents[axis] + index;
  }
  return position;
}

Array expand(const Message<SparseTensorField>& sparse, const Array& values, const Storage& storage) {
  Array dense = describe_stored(values.dtype, sparse.all<int64_t>(SparseTensorField::Dims));
  if (is_nibble(dense.dtype)) fail(Status::Unsupported, "a tensor of 4 bits cannot be sparse");
  storage.allowance.add_bytes(dense.bytes());
  dense = Array::allocate(dense.dtype, dense.shape(), storage.allocator);
  std::memset(dense.data, 0, dense.bytes());
  const int64_t entries = values.elements();
  if (entries == 0) return dense;

  const Array indices = read_tensor(sparse.bytes(SparseTensorField::Indices), storage).array;
  const bool flat = std::ranges::equal(indices.shape(), std::array{entries});
  const bool per_axis = std::ranges::equal(indices.shape(), std::array{entries, int64_t{dense.rank}});
  if (indices.dtype != DType::Int64 || !(flat || per_axis)) {
    fail(Status::InvalidModel, "its indices are {0}, and should be int64[{1}] or int64[{1}, {2}]",
         type_text(indices.dtype, indices.shape()), entries, dense.rank);
  }

  const int64_t elements = dense.elements();
  const std::span<const int64_t> extents = flat ? std::span(&elements, 1) : dense.shape();
  const size_t width = size_of(dense.dtype);
  for (int64_t entry = 0; entry < entries; ++entry) {
    std::memcpy(dense.data + position_of(entry, indices, extents) * width, values.data + entry * width, width);
  }
  return dense;
}

}  // namespace

NamedArray read_sparse_tensor(std::string_view bytes, const Storage& storage) {
  const Message<SparseTensorField> sparse(bytes);
  const NamedArray values = read_tensor(sparse.bytes(SparseTensorField::Values), storage);
  return {values.name, reading("sparse tensor", values.name, [&] { return expand(sparse, values.array, storage); })};
}

}  // namespace kiln::onnx
