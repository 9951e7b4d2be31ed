#include <cmath>
#include <numbers>
#include <optional>

#include "compiler/expr/math/coefficients.h"
#include "compiler/expr/math/floats.h"
#include "compiler/expr/math/functions.h"
#include "compiler/expr/math/wide.h"

namespace kiln::math {
namespace {

// Takes every base but 1 out of range, as an infinite exponent does, and keeps all products finite.
constexpr double kHugeExponent = 0x1p70;

// a^y = 4^(y e/2 + y log4(1 + f)), where a = (1 + f) 2^e. The integer part leaves the first product before that is
// rounded, so the error does not grow with e.
Expr float32_power(const Expr& a, const Expr& y) {
  constexpr double kExponentToLog4 = 0x1p-24;
  // No float32 has a log4 beyond 74.5, so that up to this exponent the power of 4 is within the bias.
  const bool in_range = y.is_const() && std::abs(y->real) <= 1.7;

  const auto [f, scaled_exponent] = decompose(a);
  const Expr of_fraction = f * polynomial(kLog4, f);
  const Expr log4 = fma(scaled_exponent, kExponentToLog4, of_fraction);
  const PowerOfTwo power = in_range ? nearest_power_of_two(log4, y)
                                    : nearest_power_of_two(clamp_magnitude(log4 * y, exponent_bias(a.dtype())), 1.0);
  const Expr rest = fma(of_fraction, y, fma(scaled_exponent, y * kExponentToLog4, -power.n));
  const Expr r = in_range ? rest : clamp_magnitude(rest, 1);
  return times_square(fma(polynomial(kExp4, r), r, 1.0), power);
}

Wide wide(double high, double low = 0) { return {constant(DType::Float64, high), constant(DType::Float64, low)}; }

Wide wide(const Coefficients& sum, double factor = 1) {
  const std::span<const double> parts = sum.of(DType::Float64);
  return wide(parts[0] * factor, parts[1] * factor);
}

// log a = e ln 2 + 2 atanh s, where a = (1 + f) 2^e and s = f / (2 + f).
Wide wide_log(const Expr& a) {
  const auto [f, scaled_exponent] = decompose(a);
  const Expr quotient = f / (f + 2.0);
  const Expr remainder = fma(-quotient, f, fma(quotient, -2.0, f));
  const Wide s = {quotient, remainder / (f + 2.0)};
  const Wide square = s * s;
  const Wide series = wide(kThird) + widen(square.high * polynomial(kAtanhTail, square.high));
  const Wide atanh = s + s * square * series;
  return widen(scaled_exponent) * wide(kLn2, 0x1p-52) + Wide{atanh.high * 2.0, atanh.low * 2.0};
}

// As expand_exp, with the leading terms kept wide.
Expr wide_exp(const Wide& x) {
  using std::numbers::ln2;
  const Wide clamped = {clamp_magnitude(x.high, exponent_bias(DType::Float64) * 2 * ln2), clamp_magnitude(x.low, 0.5)};
  const PowerOfTwo power = nearest_power_of_two(clamped.high, 1 / (2 * ln2));
  const Wide r = clamped + widen(power.n) * wide(kLn2, -2);
  const Wide series = wide(0.5) + r * widen(polynomial(kExpTail, r.high));
  return times_square((wide(1) + r + r * r * series).high, power);
}

// Below an ulp, so that a power that float64 can hold comes out exactly, and survives a cast to an integer.
Expr float64_power(const Expr& a, const Expr& y) { return wide_exp(widen(y) * wide_log(a)); }

// a^y for an `a` of 0, infinity or NaN, and a `y` other than 0.
Expr limiting_power(const Expr& a, const Expr& y) {
  // On the bits, this swaps 0 and infinity and leaves NaN a NaN, at less than a division's cost.
  const Expr reciprocal = bitcast(a.dtype(), bits_of(constant(a.dtype(), kInfinity)) - bits_of(a));
  return select(y > 0.0, a, select(y < 0.0, reciprocal, y));
}

}  // namespace

std::optional<Expr> algebraic_power(const Expr& x, const Expr& exponent) {
  if (!exponent.is_const()) return std::nullopt;
  const double y = exponent->real;
  if (y == 1) return x;
  if (y == 2) return x * x;
  if (y == 3) return x * x * x;
  if (y == 4) return (x * x) * (x * x);
  if (y == -1) return 1.0 / x;
  if (y == 0.5) return select(eq(x, -kInfinity), kInfinity, abs(sqrt(x)));
  return std::nullopt;
}

Expr expand_pow(const Expr& x, const Expr& y) {
  if (const std::optional<Expr> power = algebraic_power(x, y)) return *power;
  const Expr may_be_small = may_be_below_normal(x);
  const Expr is_integer = eq(floor(y), y);
  const Expr is_odd = is_integer & ne(floor(y * 0.5), y * 0.5);

  const Expr a = select(may_be_small, abs(x), x);
  const Expr finite_y = clamp_magnitude(y, kHugeExponent);
  Expr result = x.dtype() == DType::Float32 ? float32_power(a, finite_y) : float64_power(a, finite_y);
  result = select(may_be_small & !is_integer & (x < 0.0), kNaN, result);
  result = select(((!may_be_small) | (a > 0.0)) & (a < kInfinity), result, limiting_power(a, y));
  result = select(may_be_small & is_odd, flip_sign(result, x), result);
  // Only a NaN exponent keeps a base of 1 from giving 1 by itself.
  return select(eq(y, 0.0) | (ne(y, y) & eq(x, 1.0)), 1.0, result);
}

}  // namespace kiln::math
