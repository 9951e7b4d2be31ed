#pragma once

#include "compiler/tir/tir.h"

namespace kiln::tir {

// Replaces each unrolled loop by copies of its body. Indices and tail extents in the copies fold to constants.
Block unroll(const Block& block);

// Runs the passes that every code generator needs, and verifies the result.
Kernel prepare_for_codegen(Kernel kernel);

}  // namespace kiln::tir
