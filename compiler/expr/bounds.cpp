#include "compiler/expr/bounds.h"

#include <algorithm>
#include <bit>

#include "compiler/expr/traverse.h"
#include "vm/integer.h"

namespace kiln {
namespace {

__extension__ using Wide = __int128;

// What may have left int64_t has wrapped, and could be anything. Only indices that come from data get there.
Range narrow(Wide low, Wide high) {
  if (low < INT64_MIN || high > INT64_MAX) return {};
  return {static_cast<int64_t>(low), static_cast<int64_t>(high)};
}

// An index that has been checked is no larger than a size.
bool comes_from_data(const Expr& index) {
  if (!index->has_load || index.op() == Op::Checked) return false;
  return index.dtype() != DType::Index || std::ranges::any_of(index.args(), comes_from_data);
}

// Sizes are not negative and never overflow, however large the product of their bounds.
Range saturate(Wide low, Wide high, const Exprs& operands) {
  if (high <= INT64_MAX || low < 0 || low >= INT64_MAX || std::ranges::any_of(operands, comes_from_data))
    return narrow(low, high);
  return {static_cast<int64_t>(low), INT64_MAX};
}

Range product_range(Range a, Range b, const Exprs& operands) {
  const auto [low, high] =
      std::minmax({Wide{a.low} * b.low, Wide{a.low} * b.high, Wide{a.high} * b.low, Wide{a.high} * b.high});
  return saturate(low, high, operands);
}

Range quotient_range(Range a, Range d) {
  if (d.low < 0 || a.low == INT64_MIN) return {};
  const int64_t smallest = std::max<int64_t>(d.low, 1);
  const int64_t low = floor_div(a.low, a.low < 0 ? smallest : d.high);
  const int64_t high = a.high == INT64_MAX ? a.high : floor_div(a.high, a.high < 0 ? d.high : smallest);
  return d.low == 0 ? Range{std::min<int64_t>(low, 0), std::max<int64_t>(high, 0)} : Range{low, high};
}

Range remainder_range(Range a, Range d) {
  if (d.low < 0) return {};
  const int64_t high = std::max<int64_t>(d.high, 1) - 1;
  return {0, a.low >= 0 ? std::min(a.high, high) : high};
}

bool stays_put(const Interval& interval) { return interval.low == interval.high; }

std::optional<Interval> product_interval(const Interval& a, const Interval& b) {
  if (a.low->range.low >= 0 && b.low->range.low >= 0) return Interval{a.low * b.low, a.high * b.high};
  if (!stays_put(b)) return stays_put(a) ? product_interval(b, a) : std::nullopt;
  if (b.low->range.low >= 0) return Interval{a.low * b.low, a.high * b.low};
  if (b.low->range.high <= 0) return Interval{a.high * b.low, a.low * b.low};
  return std::nullopt;
}

std::optional<Interval> binary_interval(Op op, const Interval& a, const Interval& b) {
  const bool divides_by_size = stays_put(b) && b.low->range.low >= 1;
  if (op == Op::Add || op == Op::Min || op == Op::Max) {
    return Interval{binary(op, a.low, b.low), binary(op, a.high, b.high)};
  }
  if (op == Op::Select) return Interval{min(a.low, b.low), max(a.high, b.high)};
  if (op == Op::Mul) return product_interval(a, b);
  if (op == Op::Div && divides_by_size) return Interval{a.low / b.low, a.high / b.low};
  if (op == Op::Mod && divides_by_size) return Interval{0, b.low - 1};
  return std::nullopt;
}

// Whether b - a is at least `gap`, given that constant ranges alone do not settle it.
bool difference_reaches(const Expr& a, const Expr& b, int64_t gap) {
  if (a->newest_var == 0 || b->newest_var == 0) {
    if (!a->has_symbolic_loop && !b->has_symbolic_loop) return false;
  }
  // A value read from a tensor may be so large that the difference wraps.
  if ((a->has_load && !is_bounded(a->range)) || (b->has_load && !is_bounded(b->range))) return false;
  const Expr difference = b - a;
  if (difference->range.low >= gap) return true;
  if (!difference->has_symbolic_loop) return false;
  const std::optional<Interval> interval = interval_of(difference, whole_loop);
  return interval && interval->low->range.low >= gap;
}

// Of a size that data decides, only the sizes that it is clamped to say more than its constant range.
Expr largest_from_data(const Expr& size) {
  if (size.op() != Op::Min && size.op() != Op::Max && size.op() != Op::Select) return size->range.high;
  const Expr a = largest_value(size.arg(size.args().size() - 2));
  const Expr b = largest_value(size.args().back());
  return size.op() == Op::Min ? min(a, b) : max(a, b);
}

}  // namespace

bool may_wrap(const Expr& index) { return !is_bounded(index->range) && comes_from_data(index); }

Range range_of(const Expr::Node& node) {
  if (node.op == Op::Const) return {node.integer, node.integer};
  if (node.op == Op::Cast && node.args[0].dtype() == DType::Bool) return {0, 1};
  if (node.args.size() < 2) return {};
  const Range a = node.args[node.args.size() - 2]->range;
  const Range b = node.args.back()->range;
  switch (node.op) {
    case Op::Add: return saturate(Wide{a.low} + b.low, Wide{a.high} + b.high, node.args);
    case Op::Mul: return product_range(a, b, node.args);
    case Op::Div: return quotient_range(a, b);
    case Op::Mod: return remainder_range(a, b);
    // Never a single value, which would fold away the check.
    case Op::Checked: return {0, std::max<int64_t>(b.high, 2) - 1};
    case Op::Min: return {std::min(a.low, b.low), std::min(a.high, b.high)};
    case Op::Max: return {std::max(a.low, b.low), std::max(a.high, b.high)};
    case Op::Xor:
      return a.low < 0 || b.low < 0
                 ? Range{}
                 : Range{0, static_cast<int64_t>(std::bit_ceil(uint64_t{1} + (a.high | b.high)) - 1)};
    case Op::Select: return {std::min(a.low, b.low), std::max(a.high, b.high)};
    default: return {};
  }
}

std::optional<Interval> interval_of(const Expr& index, const Motion& motion) {
  if (std::ranges::none_of(collect(index, Op::Var), [&](const Expr& var) { return motion(var).has_value(); })) {
    return Interval{index, index};
  }
  if (index.op() == Op::Var) return motion(index);
  if (may_wrap(index)) return std::nullopt;
  if (index.op() == Op::Select || (index.args().size() == 2 && index.op() != Op::Load)) {
    const std::optional<Interval> a = interval_of(index.arg(index.args().size() - 2), motion);
    const std::optional<Interval> b = interval_of(index.args().back(), motion);
    if (auto result = a && b ? binary_interval(index.op(), *a, *b) : std::nullopt) return result;
  }
  // Arithmetic on larger ends could wrap.
  if (index->range.low < INT32_MIN || index->range.high > INT32_MAX) return std::nullopt;
  return Interval{index->range.low, index->range.high};
}

std::optional<Interval> whole_loop(const Expr& var) {
  if (!var->limit.defined()) return std::nullopt;
  return Interval{0, var->limit - 1};
}

Expr largest_value(const Expr& size) {
  if (size->has_load) return largest_from_data(size);
  const std::optional<Interval> interval = interval_of(size, whole_loop);
  return interval ? interval->high : Expr(size->range.high);
}

bool provably_at_most(const Expr& a, const Expr& b) {
  if (a == b || a->range.high <= b->range.low) return true;
  if (a.op() == Op::Min && (provably_at_most(a.arg(0), b) || provably_at_most(a.arg(1), b))) return true;
  if (b.op() == Op::Max && (provably_at_most(a, b.arg(0)) || provably_at_most(a, b.arg(1)))) return true;
  return difference_reaches(a, b, 0);
}

bool provably_less(const Expr& a, const Expr& b) { return a->range.high < b->range.low || difference_reaches(a, b, 1); }

}  // namespace kiln
