#pragma once

#include "compiler/ops/call.h"

namespace kiln::ops {

// Where parts of these sizes begin along an axis of input 0, which they must fill exactly.
Exprs starts_of_parts(const Call& call, const Exprs& sizes, int axis);

}  // namespace kiln::ops
