#pragma once

#include "compiler/ops/call.h"

namespace kiln::ops {

// One axis of a Resize. The scale is a fraction of float64s, so that a coordinate which should be a tie is one.
struct Stretch {
  int axis = 0;
  Expr size;  // of the result
  Expr numerator;
  Expr denominator;
  Expr start;  // of the part that tf_crop_and_resize samples, as a fraction of the axis
  Expr end;
};

// Whether the node samples a box of its input, which may reach outside it.
bool crops(const Call& call);
// For a node that crops: whether position `at` of the result falls on an input axis of this size.
Expr falls_inside(const Call& call, const Stretch& stretch, const Expr& size, const Expr& at);

// Resizes one axis, sampling as the node's attributes say. Interpolation gives float32 or float64.
Tensor resample(const Call& call, const Tensor& x, const Stretch& stretch);

}  // namespace kiln::ops
