#pragma once

#include <string>
#include <vector>

#include "compiler/ops/algebra.h"
#include "compiler/ops/call.h"

namespace kiln::ops {

// The activations of a recurrent op for each of its directions. `defaults` names those of one direction.
std::vector<std::vector<Unary>> gate_activations(const Call& call, const std::vector<std::string>& defaults,
                                                 int directions);

}  // namespace kiln::ops
