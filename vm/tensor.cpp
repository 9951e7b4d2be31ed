#include "vm/tensor.h"

#include <fmt/format.h>

#include <algorithm>

#include "vm/error.h"

namespace kiln {

Array Array::describe(DType dtype, std::span<const int64_t> shape) {
  if (shape.size() > kMaxRank) {
    fail(Status::Unsupported, "{} has more than {} axes", type_text(dtype, shape), kMaxRank);
  }
  if (!within_limits(dtype, shape)) {
    fail(Status::InvalidArgument, "{} has a negative size or more than 2^40 bytes", type_text(dtype, shape));
  }
  Array array;
  array.dtype = dtype;
  array.rank = static_cast<int>(shape.size());
  std::ranges::copy(shape, array.dims.begin());
  return array;
}

Array Array::allocate(DType dtype, std::span<const int64_t> shape, const Allocator& allocator) {
  Array array = describe(dtype, shape);
  array.owner = allocator.allocate(array.bytes());
  array.data = array.owner.get();
  return array;
}

std::string type_text(DType dtype, std::span<const int64_t> shape) {
  return fmt::format("{}[{}]", name_of(dtype), fmt::join(shape, ", "));
}

}  // namespace kiln
