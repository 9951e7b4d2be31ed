#include "targets/vulkan/spirv/floats.h"

#include <cmath>

namespace kiln::spirv {
namespace {

bool is_single(Value x) { return x.dtype == DType::Float32; }
Value magnitude(Value x) { return compute(GLSLstd450FAbs, x.dtype, {x}); }
Value bits_of(Value x) { return bitcast(is_single(x) ? DType::Int32 : DType::Int64, x); }

// The leading half of the digits, so that a product of two halves is exact.
Value upper_half(Value x) { return bitcast(x.dtype, bits_of(x) & (is_single(x) ? -(1 << 12) : -(1 << 27))); }

// Zeros, infinities and NaN make a correction meaningless, and need none.
Value corrected(Value estimate, Value correction) {
  return select(magnitude(correction) < magnitude(estimate), estimate - correction, estimate);
}

}  // namespace

Value Floats::excess(Value a, Value b, Value c) const {
  if (device_fuses_) return multiply_add(a, b, -c);
  const Value a_high = upper_half(a);
  const Value b_high = upper_half(b);
  const Value a_low = a - a_high;
  const Value b_low = b - b_high;
  const Value sum = a_high * b_high - c + a_high * b_low + a_low * b_high + a_low * b_low;
  // Near the subnormals the small products are lost, and what is left of the sum is far off.
  return select(magnitude(c) > (is_single(c) ? 0x1p-100 : 0x1p-960), sum, 0);
}

Value Floats::fma(Value a, Value b, Value c) const {
  if (device_fuses_) return multiply_add(a, b, c);
  const Value product = a * b;
  const Value sum = product + c;
  const Value from_c = sum - product;
  const Value lost = (product - (sum - from_c)) + (c - from_c) + excess(a, b, product);
  return select(magnitude(lost) > 0, sum + lost, sum);
}

// One step of Newton's method. The device owes nothing for a divisor whose reciprocal is subnormal, so that is scaled.
Value Floats::divide(Value a, Value b) const {
  const Value scale = select(magnitude(b) > (is_single(b) ? 0x1p126 : 0x1p1022), real(*b.module, b.dtype, 0.25), 1);
  const Value dividend = a * scale;
  const Value divisor = b * scale;
  const Value estimate = dividend / divisor;
  return corrected(estimate, excess(estimate, divisor, dividend) / divisor);
}

Value Floats::sqrt(Value x) const {
  const Value estimate = compute(GLSLstd450Sqrt, x.dtype, {x});
  return select(x < 0, NAN, corrected(estimate, excess(estimate, estimate, x) / (estimate + estimate)));
}

// Long division in base 2, in which every subtraction is exact.
Value Floats::fmod(Value a, Value b) {
  Module& module = *a.module;
  const Value divisor = magnitude(b);
  const Value is_defined = (magnitude(a) < INFINITY) & (divisor > 0);
  const Variable rest(select(is_defined, magnitude(a), NAN));
  const Variable multiple(divisor);
  module.loop([&] { return (multiple.get() * 2 <= rest.get()).id; }, [&] { multiple.set(multiple.get() * 2); });
  module.loop([&] { return ((divisor <= rest.get()) & (divisor <= multiple.get())).id; },
              [&] {
                const Value r = rest.get();
                const Value m = multiple.get();
                rest.set(select(m <= r, r - m, r));
                multiple.set(m * 0.5);
              });
  const Value size = rest.get();
  return select(bits_of(a) < 0, -size, size);
}

}  // namespace kiln::spirv
