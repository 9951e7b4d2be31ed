#pragma once

#include "compiler/ops/call.h"

namespace kiln::ops {

// One axis of a Resize. The scale is a fraction of float64s, so that a coordinate which should be a tie is one.
struct Stretch {
  int axis = 0;
  Expr size;  // of the result
  Expr numerator;
  Expr denominator;
};

// Resizes one axis, sampling as the node's attributes say. Interpolation gives the widened type.
Tensor resample(const Call& call, const Tensor& x, const Stretch& stretch);

}  // namespace kiln::ops
