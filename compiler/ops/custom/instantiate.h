#pragma once

#include "compiler/ops/call.h"
#include "compiler/ops/custom/definition.h"

namespace kiln::custom {

// Adds the stages of a host's op for one node, and gives its outputs. Each reduction becomes a stage of its own, over
// the axes that it varies with.
std::vector<Tensor> instantiate(const Definition& definition, const ops::Call& call);

}  // namespace kiln::custom
