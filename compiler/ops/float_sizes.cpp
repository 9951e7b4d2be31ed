#include "compiler/ops/float_sizes.h"

#include <cmath>

#include "compiler/expr/traverse.h"

namespace kiln::ops {
namespace {

// Two roundings to float32 move a fraction with such a numerator by less than one over its denominator. So they take
// it past no whole number that it does not equal.
constexpr int64_t kLargestNumerator = int64_t{1} << 22;
constexpr int64_t kLargestDenominator = 1024;

bool is_wide_float(DType dtype) { return dtype == DType::Float32 || dtype == DType::Float64; }

bool holds_sizes(DType dtype) { return dtype == DType::Index || dtype == DType::Int64 || dtype == DType::Int32; }

bool is_small(Stages& stages, const Expr& index) {
  return stages.holds((index >= -kLargestNumerator) & (index <= kLargestNumerator));
}

// Of a constant or a converted integer.
std::optional<Expr> as_whole(Stages& stages, const Expr& real) {
  if (!is_wide_float(real.dtype())) return std::nullopt;
  if (real.is_const() && std::abs(real->real) <= kLargestNumerator && real->real == std::floor(real->real))
    return cast(DType::Index, real);
  if (real.op() != Op::Cast || !holds_sizes(real.arg(0).dtype())) return std::nullopt;
  const Expr index = to_index(real.arg(0));
  return is_small(stages, index) ? std::optional(index) : std::nullopt;
}

// floor(n * factor), where the factor is the float nearest to a simple fraction.
std::optional<Expr> floor_of_scaled(Stages& stages, const Expr& n, const Expr& factor) {
  if (!(std::abs(factor->real) < kLargestNumerator)) return std::nullopt;
  for (int64_t denominator = 1; denominator <= kLargestDenominator; ++denominator) {
    const auto q = static_cast<double>(denominator);
    const double p = std::round(factor->real * q);
    if (constant(factor.dtype(), p / q) != factor) continue;
    const Expr numerator = n * static_cast<int64_t>(p);
    if (!is_small(stages, numerator)) return std::nullopt;

    // Where the fraction is whole, the product must not fall short of it by more than rounding makes up.
    const double excess = std::fma(factor->real, q, -p);
    const bool is_absorbed = std::abs(excess) <= std::ldexp(std::abs(p), factor.dtype() == DType::Float32 ? -25 : -54);
    const bool is_safe =
        is_absorbed || stages.holds(excess > 0 ? n >= 0 : n <= 0) || stages.holds(ne(numerator % denominator, 0));
    return is_safe ? std::optional(numerator / denominator) : std::nullopt;
  }
  return std::nullopt;
}

// floor(sign * real)
std::optional<Expr> floor_of(Stages& stages, const Expr& real, int sign) {
  if (const std::optional<Expr> whole = as_whole(stages, real)) return *whole * sign;
  if (real.op() == Op::Neg) return floor_of(stages, real.arg(0), -sign);
  if (real.op() != Op::Mul && real.op() != Op::Div) return std::nullopt;
  const std::optional<Expr> a = as_whole(stages, real.arg(0));
  const std::optional<Expr> b = as_whole(stages, real.arg(1));
  if (real.op() == Op::Div) return a && b && stages.holds(*b > 0) ? std::optional(*a * sign / *b) : std::nullopt;
  if (a && real.arg(1).is_const()) return floor_of_scaled(stages, *a * sign, real.arg(1));
  if (b && real.arg(0).is_const()) return floor_of_scaled(stages, *b * sign, real.arg(0));
  return std::nullopt;
}

std::optional<Expr> truncation_of(Stages& stages, const Expr& real) {
  std::optional<Expr> below = floor_of(stages, real, 1);
  if (!below || stages.holds(*below >= 0)) return below;
  const std::optional<Expr> opposite = floor_of(stages, real, -1);
  return opposite ? std::optional(-*opposite) : std::nullopt;
}

// The value of one operation on floats, whose operands have been through this already.
std::optional<Expr> exact_value(Stages& stages, const Expr& e) {
  switch (e.op()) {
    case Op::Floor: return floor_of(stages, e.arg(0), 1);
    case Op::Cast:
      if (is_wide_float(e.dtype())) return as_whole(stages, e.arg(0));
      return holds_sizes(e.dtype()) ? truncation_of(stages, e.arg(0)) : std::nullopt;
    case Op::Add:
    case Op::Sub:
    case Op::Mul:
    case Op::Min:
    case Op::Max:
    case Op::Neg: {
      Exprs operands;
      for (const Expr& arg : e.args()) {
        const std::optional<Expr> whole = as_whole(stages, arg);
        if (!whole) return std::nullopt;
        operands.push_back(*whole);
      }
      return apply(e.op(), std::move(operands));
    }
    default: return std::nullopt;
  }
}

}  // namespace

Expr with_exact_sizes(Stages& stages, const Expr& e) {
  return rewrite(e, [&](const Expr& part) {
    if (part.args().empty() || !is_wide_float(part.arg(0).dtype())) return part;
    const std::optional<Expr> value = exact_value(stages, part);
    return value ? cast(part.dtype(), *value) : part;
  });
}

std::optional<Expr> whole_number(Stages& stages, const Expr& real) {
  return as_whole(stages, with_exact_sizes(stages, real));
}

}  // namespace kiln::ops
