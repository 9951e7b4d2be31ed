#pragma once

#include "compiler/ops/axes.h"

namespace kiln::ops {

// The discrete Fourier transform along the last axis, unscaled, in O(n log n). The first axis has a real and an
// imaginary part, or in `x` perhaps only a real one. The elements are float32 or float64, and n is at least 1.
Tensor fourier_transform(const Tensor& x, bool inverse);

}  // namespace kiln::ops
