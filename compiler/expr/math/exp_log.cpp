#include <cmath>
#include <numbers>

#include "compiler/expr/math/coefficients.h"
#include "compiler/expr/math/floats.h"
#include "compiler/expr/math/functions.h"

namespace kiln::math {

using std::numbers::ln2;

// exp x = 4^n exp r, where x = n ln 4 + r.
Expr expand_exp(const Expr& x) {
  const Expr clamped = clamp_magnitude(x, exponent_bias(x.dtype()) * 2 * ln2);
  const PowerOfTwo power = nearest_power_of_two(clamped, 1 / (2 * ln2));
  Expr r = clamped;
  for (const double part : kLn2.of(x.dtype())) r = fma(power.n, -2 * part, r);
  return times_square(fma(polynomial(kExp, r), r, 1.0), power);
}

// log x = e ln 2 + log(1 + f), where x = (1 + f) 2^e.
Expr expand_log(const Expr& x) {
  const auto [f, scaled_exponent] = decompose(x);
  const Expr of_fraction = fma(f * f, polynomial(kLog, f), f);
  const Expr ordinary = fma(scaled_exponent, std::ldexp(ln2, -mantissa_bits(x.dtype())), of_fraction);

  const Expr of_positive = select(x < kInfinity, ordinary, x);
  const Expr of_others = select(eq(x, 0.0), constant(x.dtype(), -kInfinity), kNaN);
  return select(may_be_below_normal(x) & (x <= 0.0), of_others, of_positive);
}

}  // namespace kiln::math
