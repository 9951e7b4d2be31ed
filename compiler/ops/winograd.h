#pragma once

#include <optional>

#include "compiler/ops/window.h"

namespace kiln::ops {

// A convolution of one group with fewer multiplications, if the target does it faster so. It is in the widened type.
std::optional<Tensor> winograd_convolution(const Tensor& x, const Tensor& w, const Window& window);

}  // namespace kiln::ops
