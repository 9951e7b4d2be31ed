#pragma once

#include <type_traits>

#include "abi/boundary.h"
#include "vm/signature.h"

namespace kiln::api {

// An array of kiln_tensor from the host, whose elements may be larger than ours.
template <class Tensor>
class TensorList {
 public:
  TensorList(Tensor* first, size_t count, size_t expected, const char* role) : first_(first) {
    if (count != expected)
      fail(Status::InvalidArgument, "the model has {} {}, and the call gives {}", expected, role, count);
    if (count > 0) stride_ = checked_size(required(first, role), "kiln_tensor");
  }

  Tensor& operator[](size_t i) const {
    using Byte = std::conditional_t<std::is_const_v<Tensor>, const char, char>;
    return *reinterpret_cast<Tensor*>(reinterpret_cast<Byte*>(first_) + i * stride_);
  }

 private:
  Tensor* first_;
  size_t stride_ = 0;
};

bool is_on_device(const kiln_tensor& tensor, const Port& port);

inline void give_type(const Array& array, kiln_tensor& tensor) {
  tensor.dtype = static_cast<kiln_dtype>(array.dtype);
  tensor.rank = array.rank;
  std::ranges::copy(array.shape(), tensor.shape);
}

// Checks a description from the host and borrows its data, which may be missing only if `needs_data` is false.
void borrow_input(const kiln_tensor& tensor, const Port& port, bool needs_data, Array& array);
// The same for all of a model's inputs, which need no data.
std::vector<Array> borrow_shapes(const Program& program, const kiln_tensor* inputs, size_t count);

std::vector<FreeSize> take_axes(const kiln_dynamic_axis* axes, size_t count);

}  // namespace kiln::api
