// Tensors in the command's own memory, and the elements of any tensor.
#pragma once

#include <kiln/kiln.hpp>

namespace kiln::cli {

struct Array {
  kiln_dtype dtype = 0;
  std::vector<int64_t> shape;
  std::vector<std::byte> data;

  kiln_tensor view() const { return tensor(dtype, shape, data); }
};

// Throws if no memory could hold that many.
size_t byte_count(kiln_dtype dtype, std::span<const int64_t> shape);

bool is_float(kiln_dtype dtype);

// A long double holds every value of every dtype.
long double load_element(const kiln_tensor& tensor, size_t index);
void store_element(Array& array, size_t index, long double value);

}  // namespace kiln::cli
