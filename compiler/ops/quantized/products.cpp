#include "compiler/ops/quantized/products.h"

#include <algorithm>

#include "compiler/expr/traverse.h"
#include "compiler/ops/algebra.h"
#include "compiler/ops/quantized/levels.h"

namespace kiln::ops {
namespace {

// The longest sum of products of two offsets that cannot overflow.
constexpr int64_t kMostTerms = INT32_MAX / (255 * 255);
// How many views and paddings may lie between a dequantization and its use.
constexpr int kDeepestView = 5;

// (levels(at) - zero) * scale
struct Factor {
  Tensor levels;
  Indices at;
  Expr zero;   // int32
  Expr scale;  // undefined for int32 offsets
};

bool uses_any(const Expr& e, const Exprs& axes) {
  return e.defined() && std::ranges::any_of(axes, [&](const Expr& axis) { return uses(e, axis); });
}

// Finds the form that levels.cpp gives to a dequantization.
std::optional<Factor> match_dequantization(Stages& stages, Expr e) {
  Factor factor{.zero = int_constant(DType::Int32, 0)};
  if (e.dtype() == DType::Float32) {
    factor.scale = e.op() == Op::Mul ? e.arg(1) : constant(e.dtype(), 1);
    if (e.op() == Op::Mul) e = Expr(e.arg(0));
    if (e.op() != Op::Cast) return std::nullopt;
    e = Expr(e.arg(0));
  }
  if (e.op() == Op::Sub) {
    factor.zero = e.arg(1);
    e = Expr(e.arg(0));
  }
  if (e.dtype() != DType::Int32 || e.op() != Op::Cast || e.arg(0).op() != Op::Load) return std::nullopt;
  if (e.arg(0).dtype() != DType::Int8 && e.arg(0).dtype() != DType::UInt8) return std::nullopt;
  factor.levels = Tensor(stages, static_cast<int>(e.arg(0)->id));
  factor.at = e.arg(0).args();
  return factor;
}

// Whether the zero point is itself a level, and so can stand for padding.
bool is_level(const Expr& zero, DType dtype) {
  if (zero.op() == Op::Add && zero.arg(1).is(128) && dtype == DType::UInt8) return is_level(zero.arg(0), DType::Int8);
  if (zero.is_const()) return cast(DType::Int32, cast(dtype, zero)) == zero;
  return zero.op() == Op::Cast && zero.arg(0).dtype() == dtype;
}

std::optional<Factor> match_factor(Stages& stages, const Expr& e, DType wanted, int depth);

// Zeros around reals are zero points around their levels.
std::optional<Factor> match_padded(Stages& stages, const Stage& mosaic, const Indices& at, DType wanted, int depth) {
  std::vector<Piece> pieces = mosaic.pieces;
  const auto is_zeros = [&](const Piece& piece) {
    return piece.tensor.stage().body == constant(mosaic.dtype, 0) && !piece.tensor.stage().reduction;
  };
  if (pieces.empty() || !std::all_of(pieces.begin() + 1, pieces.end(), is_zeros)) return std::nullopt;
  const Shape shape = pieces.front().tensor.shape();
  const Exprs axes = axes_over(shape);
  std::optional<Factor> inner = match_factor(stages, pieces.front().tensor(axes), wanted, depth + 1);
  if (!inner || uses_any(inner->zero, axes) || uses_any(inner->scale, axes)) return std::nullopt;

  for (Piece& piece : pieces) piece.tensor = full(stages, piece.tensor.shape(), cast(wanted, inner->zero));
  const bool is_whole = inner->levels.shape() == shape && inner->levels(inner->at) == inner->levels(axes);
  const auto element = [&](const Indices& i) { return inner->levels(substitute(inner->at, pair_up(axes, i))); };
  pieces.front().tensor = is_whole ? inner->levels : stages.compute(shape, element);
  return Factor{stages.mosaic(wanted, mosaic.shape, std::move(pieces)), at, inner->zero, inner->scale};
}

// The element `e` in terms of levels of the dtype `wanted`.
std::optional<Factor> match_factor(Stages& stages, const Expr& e, DType wanted, int depth) {
  if (e.op() != Op::Load || depth > kDeepestView) return std::nullopt;
  const Stage& stage = stages[static_cast<int>(e->id)];
  if (stage.kind == Stage::Kind::Mosaic) return match_padded(stages, stage, e.args(), wanted, depth);
  if (stage.kind != Stage::Kind::Compute || stage.reduction) return std::nullopt;
  const auto element = [&] { return substitute(stage.body, pair_up(stage.axes, e.args())); };
  if (stage.body.op() == Op::Load) return match_factor(stages, element(), wanted, depth + 1);
  if (!match_dequantization(stages, stage.body)) return std::nullopt;

  std::optional<Factor> factor = match_dequantization(stages, element());
  if (!factor || !is_level(factor->zero, factor->levels.dtype())) return std::nullopt;
  if (factor->levels.dtype() != wanted) {
    factor->levels = resigned(factor->levels);
    factor->zero = factor->zero + (wanted == DType::UInt8 ? 128 : -128);
  }
  return factor;
}

// Symmetric weights come with a tensor of zero points that are all 0.
bool is_always_zero(Stages& stages, const Expr& zero) {
  constexpr int64_t kMostElements = 1 << 14;
  const Exprs loads = collect(zero, Op::Load);
  if (loads.size() != 1) return zero.is(0);
  Tensor source(stages, static_cast<int>(loads.front()->id));
  while (source.stage().body.defined() && source.stage().body.op() == Op::Load && !source.stage().reduction) {
    source = Tensor(stages, static_cast<int>(source.stage().body->id));
  }
  if (source.stage().kind != Stage::Kind::Constant || source.stage().data.elements() > kMostElements) return false;
  const Exprs values = stages.elements(source);
  const auto is_first = [&](const Expr& value) { return value == values.front(); };
  return !values.empty() && std::ranges::all_of(values, is_first) &&
         substitute(zero, {{loads.front(), values.front()}}).is(0);
}

// A sum whose axes are variables already.
struct Sum {
  Stages& stages;
  Exprs at;
  Exprs over;

  // The sum of `term` at the position `at`, from a stage with the given axes.
  Expr of(const Expr& term, const Exprs& axes) const {
    const auto moved = [&](const Indices& i, const Indices& k) {
      return substitute(term, pair_up(join({axes, over}), join({i, k})));
    };
    return stages.reduce(limits_of(axes), limits_of(over), Combiner::Sum, moved)(axes);
  }

  Expr of_one_operand(const Expr& level) const {
    Exprs axes = at;
    std::erase_if(axes, [&](const Expr& axis) { return !uses(level, axis); });
    return of(level, axes);
  }
};

// sum (a - p) (b - q) = sum a b - p sum b - q (sum a - count p)
Tensor sum_of_levels(const Sum& sum, const Factor& left, const Factor& right) {
  const Expr a = cast(DType::Int32, left.levels(left.at));
  const Expr b = cast(DType::Int32, right.levels(right.at));
  Expr correction = int_constant(DType::Int32, 0);
  if (!is_always_zero(sum.stages, left.zero)) correction = left.zero * sum.of_one_operand(b);
  if (!is_always_zero(sum.stages, right.zero)) {
    const Expr count = cast(DType::Int32, product(limits_of(sum.over)));
    correction = correction + right.zero * (sum.of_one_operand(a) - count * left.zero);
  }
  Expr total = sum.of(a * b, sum.at);
  if (!correction.is(0)) total = total - correction;
  if (left.scale.defined()) total = cast(DType::Float32, total) * (left.scale * right.scale);
  return sum.stages.compute(limits_of(sum.at), [&](const Indices& i) { return substitute(total, pair_up(sum.at, i)); });
}

}  // namespace

Tensor sum_of_products(Stages& stages, const Shape& shape, const Shape& extents, const Stages::Term& term) {
  const Sum sum{stages, axes_over(shape), axes_over(extents)};
  const Expr product_at = term(sum.at, sum.over);
  const auto factor = [&](int side, DType wanted) {
    std::optional<Factor> found = match_factor(stages, product_at.arg(side), wanted, 0);
    return found && !uses_any(found->zero, sum.over) && !uses_any(found->scale, sum.over) ? found : std::nullopt;
  };
  const std::optional<Factor> left = product_at.op() == Op::Mul ? factor(0, DType::UInt8) : std::nullopt;
  const std::optional<Factor> right = left ? factor(1, DType::Int8) : std::nullopt;
  if (left && right && (is_integer(product_at.dtype()) || stages.holds(product(extents) <= kMostTerms))) {
    return sum_of_levels(sum, *left, *right);
  }
  return stages.reduce(shape, extents, Combiner::Sum, term);
}

bool is_dequantized(const Tensor& x) {
  return match_factor(x.stages(), x(axes_over(x.shape())), DType::UInt8, 0).has_value();
}

std::optional<Tensor> choose_among_levels(const Tensor& x, const std::function<Tensor(const Tensor&)>& choose) {
  const Stage& stage = x.stage();
  if (stage.kind != Stage::Kind::Compute || stage.reduction || x.dtype() != DType::Float32) return std::nullopt;
  const std::optional<Factor> factor = match_dequantization(x.stages(), stage.body);
  if (!factor || !factor->zero.is_const() || !factor->scale.is_const() || !(factor->scale->real > 0))
    return std::nullopt;
  if (factor->levels.shape() != x.shape() || factor->levels(factor->at) != factor->levels(stage.axes))
    return std::nullopt;
  return map(choose(factor->levels),
             [&](const Expr& level) { return substitute(stage.body, {{factor->levels(factor->at), level}}); });
}

}  // namespace kiln::ops
