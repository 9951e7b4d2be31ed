#pragma once

#include "compiler/ops/axes.h"
#include "compiler/ops/call.h"

// What gathers and scatters share.
namespace kiln::ops {

// A position that comes from data, and counts from the end if it is negative.
inline Expr position_in(const Expr& size, const Expr& element) {
  const Expr index = to_index(element);
  return checked(index + select(index < 0, size, 0), size);
}

// A failed check goes to position 0 instead, and an empty axis does not even have that.
inline void require_something_to_index(const Tensor& x, int axis, const Shape& accesses) {
  if (is_empty(x.stages(), {x.dim(axis)}) && !is_empty(x.stages(), accesses)) {
    fail(Status::OutOfRange, "axis {} is empty, so every index is out of range", axis);
  }
}

// Input 1 replaces the position along `axis` of elements of input 0.
inline void require_indices_of_elements(const Call& call, int axis) {
  const Tensor x = call.input(0);
  const Tensor indices = call.input(1);
  call.require(indices.rank() == x.rank(), "the data and the indices must have one rank");
  for (const int other : other_axes({axis}, x.rank())) {
    call.require(indices.dim(other) <= x.dim(other), "the indices are longer than the data on axis {}", other);
  }
  require_something_to_index(x, axis, indices.shape());
}

// An input that another part of the same op has made: a vector of int32 positions.
inline Tensor offsets_input(const Call& call, int input) {
  const Tensor offsets = call.input(input);
  call.require(offsets.dtype() == DType::Int32 && offsets.rank() == 1, "input {} must be a vector of int32", input);
  return offsets;
}

}  // namespace kiln::ops
