#pragma once

#include "compiler/expr/expr.h"

// Functions of a float32 or float64 that are no Op, but are made of exp, log, sqrt and polynomials.
// docs/numerics.md gives their errors.
namespace kiln {

Expr expm1(const Expr& x);
Expr log1p(const Expr& x);
Expr sinh(const Expr& x);
Expr cosh(const Expr& x);
Expr asinh(const Expr& x);
Expr acosh(const Expr& x);
Expr atanh(const Expr& x);

Expr asin(const Expr& x);
Expr acos(const Expr& x);
Expr atan(const Expr& x);

}  // namespace kiln
