#include <numbers>

#include "compiler/expr/math/coefficients.h"
#include "compiler/expr/math/floats.h"
#include "compiler/expr/math/functions.h"

// Both functions are a quotient whose two sides share their largest term. Its rounding error cancels as the result
// nears 1, and the result cannot pass 1.
namespace kiln::math {

// With |x| = n (ln 2) / 2 + r and d = r coth r, exp 2|x| is 2^n (d + r) / (d - r). So
// tanh |x| = (g + r) / (g + d), where g = (d + r) (2^n - 1) / 2.
Expr expand_tanh(const Expr& x) {
  using std::numbers::ln2;
  constexpr double kSaturated = 20;

  const Expr a = min(abs(x), kSaturated);
  const PowerOfTwo power = nearest_power_of_two(a, 2 / ln2);
  // One part of ln 2 is enough: its error grows with n, but the slope of tanh falls much faster.
  const Expr r = fma(power.n, -ln2 / 2, a);
  const Expr square = r * r;
  const Expr d = fma(polynomial(kCoth, square), square, 1.0);
  const Expr growth = fma(power.scale, 0.5, -0.5);
  return flip_sign(fma(growth, d + r, r) / fma(growth, d + r, d), x);
}

// erf |x| = p / (p + c), where c / p approximates erfc / erf. In float32, making c a square saves two terms.
Expr expand_erf(const Expr& x) {
  const Expr a = min(abs(x), kErfLimit.of(x.dtype()).front());
  const Expr p = a * polynomial(kErfP, a);
  const Expr q = polynomial(kErfQ, a);
  return flip_sign(p / (x.dtype() == DType::Float32 ? fma(q, q, p) : p + abs(q)), x);
}

}  // namespace kiln::math
