#pragma once

#include <vector>

#include "compiler/ops/axes.h"

// Reading a tensor between its elements, at coordinates that come from data.
namespace kiln::ops {

// One of the elements along an axis from which a sample is made.
struct Tap {
  Expr position;  // an Index, always in range
  Expr weight;
  Expr is_inside;  // if not, the element counts as 0
};
using Taps = std::vector<Tap>;

enum class Filter : uint8_t { Nearest, Linear, Cubic };
// What lies beyond the ends of an axis. It is mirrored about its last elements' centres, or about their outer edges.
enum class Outside : uint8_t { Zeros, Border, MirroredAtCenters, MirroredAtEdges };

// Keys' cubic convolution kernel.
Expr cubic_weight(const Expr& distance, double a);

// The taps around a float coordinate on an axis that is not empty. Elements lie at the whole numbers.
Taps taps_around(const Expr& coordinate, const Expr& size, Filter filter, Outside outside);

// Joins the weighted elements that the taps pick, on the axes of `x` that follow `leading`.
Expr sample(const Tensor& x, const Indices& leading, const std::vector<Taps>& axes, DType dtype,
            Combiner combiner = Combiner::Sum);

}  // namespace kiln::ops
