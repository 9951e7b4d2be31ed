#include "compiler/tir/invariants.h"

#include <algorithm>

#include "compiler/expr/traverse.h"

namespace kiln::tir {
namespace {

bool is_invariant(const Expr& e, const Exprs& bound) {
  return e.dtype() == DType::Index && !e->has_load &&
         std::ranges::none_of(bound, [&](const Expr& var) { return uses(e, var); });
}

}  // namespace

Exprs invariant_indices(const Stmt& loop) {
  Exprs bound{loop.var};
  Exprs roots;
  visit(loop.body, [&](const Stmt& stmt) {
    if (stmt.var.defined() && !contains(bound, stmt.var)) bound.push_back(stmt.var);
    if (stmt.value.defined()) roots.push_back(stmt.value);
    if (stmt.index.defined()) roots.push_back(stmt.index);
  });
  Exprs found;
  const auto consider = [&](const Expr& e) {
    // A constant that is added last is free in an address, and leaves a base that neighbours share.
    const Expr& base = e.op() == Op::Add && e.arg(1).is_const() ? e.arg(0) : e;
    if (!base.args().empty() && !contains(found, base) && is_invariant(base, bound)) found.push_back(base);
  };
  kiln::visit(roots, [&](const Expr& e) {
    if (!is_invariant(e, bound)) std::ranges::for_each(e.args(), consider);
  });
  std::ranges::for_each(roots, consider);
  return found;
}

Block unswitch_tail(const Block& block) {
  constexpr int64_t kMostCopies = 9;
  Exprs bound;
  Expr extent;
  visit(block, [&](const Stmt& stmt) {
    if (stmt.var.defined()) bound.push_back(stmt.var);
    if (extent.defined() || stmt.loop != LoopKind::Unrolled || stmt.value.is_const()) return;
    if (is_invariant(stmt.value, bound) && stmt.value->range.high <= kMostCopies) extent = stmt.value;
  });
  if (!extent.defined() || std::ranges::none_of(block, [](const Stmt& stmt) { return stmt.kind == Stmt::Kind::For; }))
    return block;

  const auto version = [&](int64_t value) {
    return map_expressions(block, [&](const Expr& e) { return substitute(e, {{extent, value}}); });
  };
  Block versions = version(std::max<int64_t>(extent->range.low, 0));
  for (int64_t value = std::max<int64_t>(extent->range.low, 0) + 1; value <= extent->range.high; ++value)
    versions = branch(eq(extent, value), version(value), std::move(versions));
  return versions;
}

}  // namespace kiln::tir
