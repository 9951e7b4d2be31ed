#pragma once

#include "compiler/te/stages.h"

namespace kiln::ops {

// The sum over a box of `term`, which is a product of two elements.
//
// If both factors are dequantized 8-bit levels whose scales and zero points stay the same throughout a sum, it is a
// sum of uint8 times int8 in int32. The zero points then become sums of each operand alone, and the scales come last.
Tensor sum_of_products(Stages& stages, const Shape& shape, const Shape& extents, const Stages::Term& term);

// Whether a tensor is such levels, dequantized.
bool is_dequantized(const Tensor& x);

// Applies `choose`, which picks elements by their order, to the levels of x, if x has levels that keep that order.
std::optional<Tensor> choose_among_levels(const Tensor& x, const std::function<Tensor(const Tensor&)>& choose);

}  // namespace kiln::ops
