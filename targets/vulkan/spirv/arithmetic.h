#pragma once

#include <span>

#include "targets/vulkan/spirv/floats.h"

namespace kiln::spirv {

// What the op at the root of `e` gives for these values of its operands, all that are Indices having one width.
// Const, Var, Load and Checked are not ops here.
Value evaluate(const Expr& e, std::span<const Value> args, const Floats& floats);

}  // namespace kiln::spirv
