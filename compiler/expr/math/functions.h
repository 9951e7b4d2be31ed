#pragma once

#include "compiler/expr/expr.h"

// The expansions, for float32 and float64. docs/numerics.md gives their errors.
namespace kiln::math {

Expr expand_exp(const Expr& x);
Expr expand_log(const Expr& x);
Expr expand_tanh(const Expr& x);
Expr expand_erf(const Expr& x);
Expr expand_sin(const Expr& x);
Expr expand_cos(const Expr& x);
Expr expand_pow(const Expr& x, const Expr& y);

// A power as plain arithmetic, for the few constant exponents that allow it.
std::optional<Expr> algebraic_power(const Expr& x, const Expr& exponent);

}  // namespace kiln::math
