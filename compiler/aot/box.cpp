#include "compiler/aot/box.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "vm/error.h"

namespace kiln::aot {
namespace {

// The last value of the lower part. Plans change at -1, 0 and 1, so those come off before anything is halved.
int64_t cut_of(Range range) {
  for (const int64_t cut : {1, 0, -1, -2}) {
    if (range.low <= cut && cut < range.high) return cut;
  }
  return std::midpoint(range.low, range.high);
}

}  // namespace

void Box::set(const Expr& variable, Range range) {
  narrowed_[variable] =
      range.low == range.high ? Expr(range.low) : symbol(range, std::clamp(variable->hint, range.low, range.high));
}

std::array<Box, 2> Box::split(const Expr& condition) const {
  const Expr within = narrow(condition);
  Exprs variables = collect(condition, Op::Var);
  std::erase_if(variables,
                [&](const Expr& variable) { return narrow(variable).is_const() || !uses(within, narrow(variable)); });
  ensure(!variables.empty(), "a condition without variables is decided");
  const Expr chosen = std::ranges::max(variables, {}, [&](const Expr& variable) {
    const auto [low, high] = range_of(variable);
    return std::pair(low <= 1 && high >= -1, high - low);
  });

  const Range range = range_of(chosen);
  const int64_t cut = cut_of(range);
  std::array<Box, 2> parts{*this, *this};
  parts[0].set(chosen, {range.low, cut});
  parts[1].set(chosen, {cut + 1, range.high});
  if (chosen->hint <= cut) std::swap(parts[0], parts[1]);
  return parts;
}

void Box::include(const Box& other) {
  std::erase_if(narrowed_, [&](const auto& entry) { return !other.narrowed_.contains(entry.first); });
  for (const auto& [variable, theirs] : other.narrowed_) {
    const Range own = range_of(variable);
    const Range both{std::min(own.low, theirs->range.low), std::max(own.high, theirs->range.high)};
    if (both.low != own.low || both.high != own.high) set(variable, both);
  }
}

std::vector<int64_t> Box::identity() const {
  std::map<int64_t, Range> by_variable;
  for (const auto& [variable, value] : narrowed_) by_variable[variable->id] = value->range;
  std::vector<int64_t> numbers;
  for (const auto& [id, range] : by_variable) numbers.insert(numbers.end(), {id, range.low, range.high});
  return numbers;
}

}  // namespace kiln::aot
