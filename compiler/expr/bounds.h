#pragma once

#include <functional>
#include <optional>

#include "compiler/expr/expr.h"

namespace kiln {

inline bool is_bounded(Range range) { return range.low != INT64_MIN && range.high != INT64_MAX; }

// Whether an Index comes from a tensor and may have wrapped, so that only the laws of a ring hold for it.
bool may_wrap(const Expr& index);

// The constant range of an Index node, from those of its operands.
Range range_of(const Expr::Node& node);

// A closed interval whose ends are expressions.
struct Interval {
  Expr low;
  Expr high;
};

// Gives the interval over which a variable moves, or nothing for one that stays put.
using Motion = std::function<std::optional<Interval>(const Expr& var)>;

// An interval that holds every value of `index`, in terms of the variables that stay put. Its ends are reached
// where the index is affine in the variables that move.
std::optional<Interval> interval_of(const Expr& index, const Motion& motion);

// Moves every loop variable over all its values.
std::optional<Interval> whole_loop(const Expr& var);

// A bound on `size` that holds no loop variable.
Expr largest_value(const Expr& size);

// True only if it holds for all values of all variables.
bool provably_at_most(const Expr& a, const Expr& b);
bool provably_less(const Expr& a, const Expr& b);

}  // namespace kiln
