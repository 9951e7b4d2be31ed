#include "compiler/expr/math/floats.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace kiln::math {
namespace {

double smallest_normal(DType dtype) { return std::ldexp(1.0, 1 - exponent_bias(dtype)); }

// What the constants in a nest of Min and Max prove that `x` is not below.
double lower_bound(const Expr& x) {
  switch (x.op()) {
    case Op::Const: return x->real;
    case Op::Min: return std::min(lower_bound(x.arg(0)), lower_bound(x.arg(1)));
    case Op::Max: return std::max(lower_bound(x.arg(0)), lower_bound(x.arg(1)));
    default: return -kInfinity;
  }
}

}  // namespace

Expr bits_of(const Expr& x) { return bitcast(size_of(x.dtype()) == 4 ? DType::Int32 : DType::Int64, x); }

Expr flip_sign(const Expr& x, const Expr& source) {
  const Expr sign = bits_of(source) & bits_of(constant(x.dtype(), -0.0));
  return bitcast(x.dtype(), bits_of(x) ^ sign);
}

Expr clamp_magnitude(const Expr& x, double limit) { return min(max(x, -limit), limit); }

Nearest nearest_integer(const Expr& a, const Operand& b, int offset) {
  // Floats near this one are 1 apart, so adding it rounds, and leaves the integer at the end of the mantissa.
  const double shifter = std::ldexp(1.5, mantissa_bits(a.dtype())) + offset;
  const Expr shifted = fma(a, b, shifter);
  return {shifted - shifter, bits_of(shifted)};
}

PowerOfTwo nearest_power_of_two(const Expr& a, const Operand& b) {
  const DType dtype = a.dtype();
  const Nearest n = nearest_integer(a, b, exponent_bias(dtype));
  return {n.value, bitcast(dtype, n.low_bits << mantissa_bits(dtype))};
}

Expr may_be_below_normal(const Expr& x) { return boolean(lower_bound(x) < smallest_normal(x.dtype())); }

Decomposition decompose(const Expr& x) {
  const DType dtype = x.dtype();
  const int shift = mantissa_bits(dtype);
  const int64_t exponent_unit = int64_t{1} << shift;

  // A subnormal gets the bits that it would have if the exponent field could be negative.
  const Expr is_subnormal = may_be_below_normal(x) & (x < smallest_normal(dtype));
  const Expr normalized = bits_of(x * std::ldexp(1.0, shift)) - shift * exponent_unit;
  const Expr bits = select(is_subnormal, normalized, bits_of(x));

  const Expr exponent = (bits - bits_of(constant(dtype, std::numbers::sqrt2 / 2))) & -exponent_unit;
  return {bitcast(dtype, bits - exponent) - 1.0, cast(dtype, exponent)};
}

}  // namespace kiln::math
