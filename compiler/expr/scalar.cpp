#include "compiler/expr/scalar.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>

#include "vm/error.h"
#include "vm/integer.h"

namespace kiln {
namespace {

// Keeps the low bits that the type has, extended as its signedness says.
int64_t wrap(DType dtype, uint64_t bits) {
  if (dtype == DType::Bool) return bits != 0;
  const int spare = 64 - 8 * size_of(dtype);
  return is_unsigned(dtype) ? static_cast<int64_t>(bits << spare >> spare)
                            : static_cast<int64_t>(bits << spare) >> spare;
}

double round_to_bfloat16(long double x) {
  if (!std::isfinite(x) || x == 0) return static_cast<double>(x);
  const int last_place = std::max(std::ilogb(x), -126) - 7;
  return static_cast<float>(std::ldexp(std::nearbyint(std::ldexp(x, -last_place)), last_place));
}

template <class Number>
Scalar to_float(DType dtype, Number x) {
  switch (dtype) {
    case DType::Float16: return {.real = static_cast<_Float16>(static_cast<double>(x))};
    case DType::BFloat16: return {.real = round_to_bfloat16(x)};
    case DType::Float32: return {.real = static_cast<float>(x)};
    default: return {.real = static_cast<double>(x)};
  }
}

int64_t saturate(DType dtype, double x) {
  const int bits = 8 * size_of(dtype) - (is_unsigned(dtype) ? 0 : 1);
  const double limit = std::ldexp(1.0, bits);
  const auto largest = static_cast<int64_t>(~uint64_t{0} >> (64 - bits));
  if (std::isnan(x)) return 0;
  if (x >= limit) return largest;
  if (is_unsigned(dtype)) return x <= 0 ? 0 : static_cast<int64_t>(static_cast<uint64_t>(x));
  return x <= -limit ? ~largest : static_cast<int64_t>(x);
}

Scalar convert(DType to, DType from, Scalar x) {
  if (is_float(from)) {
    if (is_float(to)) return to_float(to, x.real);
    return {to == DType::Bool ? x.real != 0 : saturate(to, x.real)};
  }
  if (!is_float(to)) return {wrap(to, x.integer)};
  return from == DType::UInt64 ? to_float(to, static_cast<uint64_t>(x.integer)) : to_float(to, x.integer);
}

double float_op(Op op, DType dtype, double a, double b, double c) {
  switch (op) {
    case Op::Add: return a + b;
    case Op::Sub: return a - b;
    case Op::Mul: return a * b;
    case Op::Div: return a / b;
    case Op::Mod: return std::fmod(a, b);
    case Op::Min: return std::isnan(a) || a < b ? a : b;
    case Op::Max: return std::isnan(a) || a > b ? a : b;
    case Op::Neg: return -a;
    case Op::Abs: return std::abs(a);
    case Op::Fma:
      if (dtype == DType::Float64) return std::fma(a, b, c);
      return std::fma(static_cast<float>(a), static_cast<float>(b), static_cast<float>(c));
    case Op::Sqrt: return std::sqrt(a);
    case Op::Floor: return std::floor(a);
    case Op::Round: return std::nearbyint(a);
    case Op::Exp: return std::exp(a);
    case Op::Log: return std::log(a);
    case Op::Tanh: return std::tanh(a);
    case Op::Erf: return std::erf(a);
    case Op::Sin: return std::sin(a);
    case Op::Cos: return std::cos(a);
    case Op::Pow: return std::pow(a, b);
    default: report_bug("the op applies to floats");
  }
}

bool less(DType dtype, Scalar a, Scalar b) {
  if (is_float(dtype)) return a.real < b.real;
  return is_unsigned(dtype) ? static_cast<uint64_t>(a.integer) < static_cast<uint64_t>(b.integer)
                            : a.integer < b.integer;
}

uint64_t quotient(DType dtype, int64_t a, int64_t b) {
  if (dtype == DType::Index || b == 0) return floor_div(a, b);
  if (is_unsigned(dtype)) return static_cast<uint64_t>(a) / static_cast<uint64_t>(b);
  return b == -1 ? -static_cast<uint64_t>(a) : a / b;
}

uint64_t integer_op(Op op, DType dtype, int64_t a, int64_t b) {
  const auto x = static_cast<uint64_t>(a);
  const auto y = static_cast<uint64_t>(b);
  const bool shifts_out = y >= 8U * size_of(dtype);
  switch (op) {
    case Op::Checked: return a >= 0 && a < b ? a : 0;
    case Op::Add: return x + y;
    case Op::Sub: return x - y;
    case Op::Mul: return x * y;
    case Op::Div: return quotient(dtype, a, b);
    case Op::Mod: return b == 0 ? 0 : x - quotient(dtype, a, b) * y;
    case Op::Min: return less(dtype, {a}, {b}) ? x : y;
    case Op::Max: return less(dtype, {a}, {b}) ? y : x;
    case Op::And: return x & y;
    case Op::Or: return x | y;
    case Op::Xor: return x ^ y;
    case Op::Shl: return shifts_out ? 0 : x << y;
    case Op::Shr:
      if (is_unsigned(dtype)) return shifts_out ? 0 : x >> y;
      return a >> (shifts_out ? 63 : y);
    case Op::Neg: return -x;
    case Op::Abs: return less(dtype, {a}, {0}) ? -x : x;
    default: report_bug("the op applies to integers");
  }
}

Scalar from_bits(DType dtype, uint64_t bits) {
  switch (dtype) {
    case DType::Float16: return {.real = std::bit_cast<_Float16>(static_cast<uint16_t>(bits))};
    case DType::BFloat16: return {.real = std::bit_cast<float>(static_cast<uint32_t>(bits << 16))};
    case DType::Float32: return {.real = std::bit_cast<float>(static_cast<uint32_t>(bits))};
    case DType::Float64: return {.real = std::bit_cast<double>(bits)};
    default: return {wrap(dtype, bits)};
  }
}

uint64_t to_bits(DType dtype, Scalar x) {
  switch (dtype) {
    case DType::Float16: return std::bit_cast<uint16_t>(static_cast<_Float16>(x.real));
    case DType::BFloat16: return std::bit_cast<uint32_t>(static_cast<float>(x.real)) >> 16;
    case DType::Float32: return std::bit_cast<uint32_t>(static_cast<float>(x.real));
    case DType::Float64: return std::bit_cast<uint64_t>(x.real);
    default: return x.integer;
  }
}

Scalar dot_bytes(int64_t a, int64_t b) {
  int64_t sum = 0;
  for (int shift = 0; shift < 32; shift += 8) sum += wrap(DType::UInt8, a >> shift) * wrap(DType::Int8, b >> shift);
  return {sum};
}

Scalar dot_halves(int64_t a, int64_t b) {
  const auto term = [&](int shift) {
    return from_bits(DType::BFloat16, a >> shift).real * from_bits(DType::BFloat16, b >> shift).real;
  };
  return to_float(DType::Float32, term(0) + term(16));
}

}  // namespace

Scalar evaluate(Op op, DType result, DType operand, std::span<const Scalar> args) {
  std::array<Scalar, 3> padded{};
  std::ranges::copy(args, padded.begin());
  const auto [a, b, c] = padded;
  const bool equal = is_float(operand) ? a.real == b.real : a.integer == b.integer;
  switch (op) {
    case Op::Cast: return convert(result, operand, a);
    case Op::Bitcast: return from_bits(result, to_bits(operand, a));
    case Op::Select: return a.integer ? b : c;
    case Op::Eq: return {equal};
    case Op::Lt: return {less(operand, a, b)};
    case Op::Le: return {equal || less(operand, a, b)};
    case Op::DotBytes: return dot_bytes(a.integer, b.integer);
    case Op::DotHalves: return dot_halves(a.integer, b.integer);
    default: break;
  }
  if (is_float(result)) return to_float(result, float_op(op, result, a.real, b.real, c.real));
  return {wrap(result, integer_op(op, result, a.integer, b.integer))};
}

static_assert(std::endian::native == std::endian::little);

Scalar read_scalar(DType dtype, const std::byte* from) {
  uint64_t bits = 0;
  std::memcpy(&bits, from, size_of(dtype));
  return from_bits(dtype, bits);
}

void write_scalar(DType dtype, Scalar value, std::byte* to) {
  const uint64_t bits = to_bits(dtype, value);
  std::memcpy(to, &bits, size_of(dtype));
}

}  // namespace kiln
