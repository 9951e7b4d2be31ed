#pragma once

#include "compiler/expr/expr.h"

namespace kiln {

// Replaces Exp, Log, Tanh, Erf, Sin, Cos and Pow by branch-free arithmetic that any target can vectorize.
Expr expand_math(const Expr& e);

}  // namespace kiln
