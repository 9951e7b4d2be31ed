#pragma once

#include "compiler/ops/algebra.h"

namespace kiln::ops {

// Joins each element with all those before it along an axis. `join` is associative, and is given the earlier first.
Tensor scan(const Tensor& x, int axis, const Binary& join);
Tensor running_sum(const Tensor& x, int axis);

}  // namespace kiln::ops
