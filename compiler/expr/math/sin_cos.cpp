#include <numbers>

#include "compiler/expr/math/coefficients.h"
#include "compiler/expr/math/floats.h"
#include "compiler/expr/math/functions.h"

namespace kiln::math {
namespace {

// More than pi/4, because the rounding of 2/pi moves n off the nearest integer for large arguments. Only arguments
// too large to reduce go past it, and the clamp keeps their results in [-1, 1].
constexpr double kLargestRemainder = 0.96;

// sin(a + quarter_turns * pi/2), where a = n pi/2 + r.
Expr shifted_sine(const Expr& a, int quarter_turns) {
  const auto [n, quadrant] = nearest_integer(a, 2 / std::numbers::pi, quarter_turns);
  Expr r = a;
  for (const double part : kHalfPi.of(a.dtype())) r = fma(n, -part, r);
  r = clamp_magnitude(r, kLargestRemainder);

  const Expr square = r * r;
  const Expr sine = odd_series(kSin, r);
  const Expr cosine = fma(square, polynomial(kCos, square), 1.0);
  const Expr second_half = quadrant << (8 * size_of(a.dtype()) - 2);
  return flip_sign(select(eq(quadrant & 1, 0), sine, cosine), second_half);
}

}  // namespace

Expr expand_sin(const Expr& x) { return flip_sign(shifted_sine(abs(x), 0), x); }

Expr expand_cos(const Expr& x) { return shifted_sine(abs(x), 1); }

}  // namespace kiln::math
