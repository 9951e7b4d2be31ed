#pragma once

#include <optional>

#include "compiler/te/stages.h"

// Between reals and the integer levels that stand for them: real = (level - zero) * scale. Operands broadcast.
namespace kiln::ops {

// level - zero, as int32.
Tensor centered(const Tensor& levels, const std::optional<Tensor>& zero);
// In the scale's dtype.
Tensor dequantize(const Tensor& levels, const Tensor& scale, const std::optional<Tensor>& zero);
// The level of `dtype` for a real that has been divided by its scale. It rounds ties to even before the zero point is
// added, and saturates. 4-bit levels are held in 8 bits.
Tensor nearest_level(DType dtype, const Tensor& ratio, const std::optional<Tensor>& zero);
Tensor quantize(DType dtype, const Tensor& x, const Tensor& scale, const std::optional<Tensor>& zero);

// int8 levels as uint8 ones that are 128 higher, or the reverse. Doing it twice costs nothing.
Tensor resigned(const Tensor& levels);

}  // namespace kiln::ops
