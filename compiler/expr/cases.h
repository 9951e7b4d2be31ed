#pragma once

#include "compiler/expr/expr.h"

// A small block of results that share their arithmetic, such as a transform of a tile, is one expression with a case
// for each place in the block. Unrolling the block leaves each copy one case, and the copies then share the rest.
namespace kiln {

// The option at an Index.
Expr choose(const Expr& index, const Exprs& options);

// After how many steps of a loop variable `e` has been through its cases, or 1 if it has none along that variable.
int64_t period_of_cases(const Expr& e, const Expr& var);
// The places in a block, over all the variables.
int64_t count_cases(const Expr& e);

}  // namespace kiln
