#pragma once

#include <initializer_list>
#include <span>

#include "compiler/expr/expr.h"

namespace kiln::math {

// A list of numbers for each precision. Those of a polynomial start with the constant term.
struct Coefficients {
  std::initializer_list<double> float32;
  std::initializer_list<double> float64;

  std::span<const double> of(DType dtype) const { return dtype == DType::Float32 ? float32 : float64; }
};

inline Expr polynomial(const Coefficients& coefficients, const Expr& x) {
  const std::span<const double> c = coefficients.of(x.dtype());
  Expr sum = constant(x.dtype(), c.back());
  for (size_t i = c.size() - 1; i-- > 0;) sum = fma(sum, x, c[i]);
  return sum;
}

// x + x^3 P(x^2).
inline Expr odd_series(const Coefficients& coefficients, const Expr& x) {
  const Expr square = x * x;
  return fma(x * square, polynomial(coefficients, square), x);
}

}  // namespace kiln::math
