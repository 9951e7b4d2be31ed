#include <numbers>

#include "compiler/expr/elementary.h"
#include "compiler/expr/math/coefficients.h"
#include "compiler/expr/math/floats.h"

namespace kiln {
namespace {

using namespace math;

// From here on, 1 is lost beside a square, which may itself overflow.
constexpr double kHuge = 0x1p28;

// exp(a) / 2, which is finite for a little longer than exp(a).
Expr half_exp(const Expr& a) {
  const Expr is_large = a > 64;
  return exp(select(is_large, a - 1, a)) * select(is_large, std::numbers::e / 2, constant(a.dtype(), 0.5));
}

// log(1 + excess), where 1 + excess tends to 2a.
Expr log_of_about_twice(const Expr& a, const Expr& excess) {
  const Expr logarithm = log1p(select(a > kHuge, a - 1, excess));
  return select(a > kHuge, logarithm + std::numbers::ln2, logarithm);
}

}  // namespace

Expr expm1(const Expr& x) { return select(abs(x) < 1, x * fma(polynomial(kExpm1, x), x, 1.0), exp(x) - 1); }

// The quotient undoes the rounding of the sum, which would otherwise swamp a small x.
Expr log1p(const Expr& x) {
  const Expr sum = 1 + x;
  return select(eq(sum, 1) | eq(sum, kInfinity), x, log(sum) * (x / (sum - 1)));
}

Expr sinh(const Expr& x) {
  const Expr a = abs(x);
  const Expr half = half_exp(a);
  return flip_sign(select(a < 1, odd_series(kSinh, a), half - 0.25 / half), x);
}

Expr cosh(const Expr& x) {
  const Expr half = half_exp(abs(x));
  return half + 0.25 / half;
}

Expr asinh(const Expr& x) {
  const Expr a = abs(x);
  return flip_sign(log_of_about_twice(a, a + a * a / (1 + sqrt(fma(a, a, 1.0)))), x);
}

Expr acosh(const Expr& x) {
  const Expr t = x - 1;
  return select(x < 1, kNaN, log_of_about_twice(x, t + sqrt(fma(t, t, 2 * t))));
}

Expr atanh(const Expr& x) {
  const Expr a = abs(x);
  return flip_sign(0.5 * log1p(2 * a / (1 - a)), x);
}

}  // namespace kiln
