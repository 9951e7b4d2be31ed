#pragma once

#include "compiler/tir/tir.h"

namespace kiln::tir {

// Does the work of two blocks, neither of which touches what the other writes. Where both have the same loop or
// branch, one serves for both.
Block fuse_loops(const Block& a, const Block& b);

}  // namespace kiln::tir
