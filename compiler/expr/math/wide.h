#pragma once

#include "compiler/expr/expr.h"

namespace kiln::math {

// A number with about twice the precision of its dtype: `high` is the nearest float, and `low` is the rest.
struct Wide {
  Expr high;
  Expr low;
};

inline Wide widen(const Expr& x) { return {x, constant(x.dtype(), 0)}; }

// For |large| >= |small|.
inline Wide exact_sum(const Expr& large, const Expr& small) {
  const Expr sum = large + small;
  return {sum, (large - sum) + small};
}

inline Wide operator+(const Wide& a, const Wide& b) {
  const Expr sum = a.high + b.high;
  const Expr from_b = sum - a.high;
  const Expr lost = (a.high - (sum - from_b)) + (b.high - from_b);
  return exact_sum(sum, lost + (a.low + b.low));
}

inline Wide operator*(const Wide& a, const Wide& b) {
  // An Fma, because a code generator may merge a Mul into the additions that rely on its rounding.
  const Expr product = fma(a.high, b.high, 0.0);
  const Expr lost = fma(a.high, b.high, -product);
  return exact_sum(product, fma(a.high, b.low, fma(a.low, b.high, lost)));
}

}  // namespace kiln::math
