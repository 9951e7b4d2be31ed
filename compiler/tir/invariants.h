#pragma once

#include "compiler/tir/tir.h"

// Taking out of loops what symbolic sizes put into them.
namespace kiln::tir {

// The largest parts of a loop's indices that are the same in all its iterations, each once.
Exprs invariant_indices(const Stmt& loop);

// The last tile along a symbolic axis has an unrolled loop whose extent is not known, which would cost a test for each
// row in each step of a reduction. This chooses once, before the block, among copies of it for each extent.
Block unswitch_tail(const Block& block);

}  // namespace kiln::tir
