#include "compiler/expr/elementary.h"
#include "compiler/expr/math/coefficients.h"
#include "compiler/expr/math/floats.h"

namespace kiln {
namespace {

using namespace math;

// quarter_turns * pi/2 - angle, with the part of pi/2 that one float cannot hold.
Expr complement(const Expr& angle, int quarter_turns = 1) {
  const std::span<const double> half_pi = kHalfPi.of(angle.dtype());
  return quarter_turns * half_pi[0] - (angle - quarter_turns * half_pi[1]);
}

// asin a up to 1/2, and beyond that acos a, which is 2 asin sqrt((1 - a) / 2).
Expr smaller_arc(const Expr& a) {
  const Expr arc = odd_series(kAsin, select(a <= 0.5, a, sqrt(fma(a, -0.5, 0.5))));
  return select(a <= 0.5, arc, 2 * arc);
}

}  // namespace

Expr asin(const Expr& x) {
  const Expr arc = smaller_arc(abs(x));
  return flip_sign(select(abs(x) <= 0.5, arc, complement(arc)), x);
}

Expr acos(const Expr& x) {
  const Expr arc = smaller_arc(abs(x));
  return select(abs(x) <= 0.5, complement(flip_sign(arc, x)), select(x < 0, complement(arc, 2), arc));
}

Expr atan(const Expr& x) {
  const Expr a = abs(x);
  const Expr arc = odd_series(kAtan, select(a <= 1, a, 1 / a));
  return flip_sign(select(a <= 1, arc, complement(arc)), x);
}

}  // namespace kiln
