#include "compiler/expr/cases.h"

#include <numeric>

#include "compiler/expr/traverse.h"

namespace kiln {
namespace {

constexpr int64_t kLongestPeriod = 8;
constexpr int64_t kLargestBlock = 64;

// For each loop variable that a select compares, whole or as a remainder, with a constant.
std::unordered_map<Expr, int64_t> periods(const Expr& e) {
  std::unordered_map<Expr, int64_t> found;
  for (const Expr& choice : collect(e, Op::Select)) {
    const Expr& condition = choice.arg(0);
    if (condition.op() != Op::Eq || !condition.arg(1).is_const()) continue;
    const Expr& index = condition.arg(0);
    const Expr& var = index.op() == Op::Mod && index.arg(1).is_const() ? index.arg(0) : index;
    if (var.op() != Op::Var || !var->limit.defined() || index->range.high >= kLongestPeriod) continue;
    int64_t& period = found.try_emplace(var, 1).first->second;
    period = std::lcm(period, index->range.high + 1);
  }
  int64_t block = 1;
  for (const auto& [var, period] : found) {
    block *= period;
    if (block > kLargestBlock) return {};
  }
  return found;
}

}  // namespace

Expr choose(const Expr& index, const Exprs& options) {
  Expr chosen = options.back();
  for (int64_t i = std::ssize(options) - 2; i >= 0; --i) chosen = select(eq(index, i), options[i], chosen);
  return chosen;
}

int64_t period_of_cases(const Expr& e, const Expr& var) { return periods(e).try_emplace(var, 1).first->second; }

int64_t count_cases(const Expr& e) {
  int64_t count = 1;
  for (const auto& [var, period] : periods(e)) count *= period;
  return count;
}

}  // namespace kiln
