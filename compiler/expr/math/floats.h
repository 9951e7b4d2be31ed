#pragma once

#include <limits>

#include "compiler/expr/expr.h"

// Taking float32 and float64 apart and putting them together, with ops that are one vector instruction each.
namespace kiln::math {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

constexpr int mantissa_bits(DType dtype) { return dtype == DType::Float32 ? 23 : 52; }
constexpr int exponent_bias(DType dtype) { return dtype == DType::Float32 ? 127 : 1023; }

// The signed integer with the bits of `x`.
Expr bits_of(const Expr& x);
// `x`, negated where the float or signed integer `source` has its top bit set.
Expr flip_sign(const Expr& x, const Expr& source);
// `x` brought into [-limit, limit]. NaN stays.
Expr clamp_magnitude(const Expr& x, double limit);

// The integer nearest to a product, if that is below 2^(mantissa_bits - 1) in magnitude.
struct Nearest {
  Expr value;     // as a float
  Expr low_bits;  // an integer whose low bits are those of value + offset
};
Nearest nearest_integer(const Expr& a, const Operand& b, int offset);

// The integer n nearest to a product, for |n| <= exponent_bias.
struct PowerOfTwo {
  Expr n;
  Expr scale;  // 2^n, but exactly 0 for n = -exponent_bias
};
PowerOfTwo nearest_power_of_two(const Expr& a, const Operand& b);

// x * 4^n. Half of the exponent is a normal number's wherever the result is in range, so multiplying twice overflows
// and underflows as it should. Where the scale is 0, the result is 0 with no slow subnormal on the way.
inline Expr times_square(const Expr& x, const PowerOfTwo& power) { return x * power.scale * power.scale; }

// A bool constant: false if a clamp in `x` proves it to be a positive normal number, infinity or NaN.
Expr may_be_below_normal(const Expr& x);

// x = (1 + fraction) * 2^exponent, with 1 + fraction between sqrt(1/2) and sqrt(2).
struct Decomposition {
  Expr fraction;
  Expr scaled_exponent;  // exponent * 2^mantissa_bits, as a float: users fold the factor into a constant
};
// For positive finite `x`, subnormal too. Anything else gives finite parts.
Decomposition decompose(const Expr& x);

}  // namespace kiln::math
