#include "compiler/tir/fuse_loops.h"

#include "compiler/expr/traverse.h"

namespace kiln::tir {
namespace {

bool have_same_head(const Stmt& a, const Stmt& b) {
  if (a.body.empty() || a.kind != b.kind || a.loop != b.loop || a.value != b.value) return false;
  return !a.var.defined() || a.var->limit == b.var->limit;
}

}  // namespace

Block fuse_loops(const Block& a, const Block& b) {
  Block fused;
  for (size_t i = 0; i < std::max(a.size(), b.size()); ++i) {
    if (i < a.size()) fused.push_back(a[i]);
    if (i >= b.size()) continue;
    if (i >= a.size() || !have_same_head(a[i], b[i])) {
      fused.push_back(b[i]);
      continue;
    }
    const auto rename = [&](const Expr& e) { return substitute(e, {{b[i].var, a[i].var}}); };
    fused.back().body = fuse_loops(a[i].body, a[i].var.defined() ? map_expressions(b[i].body, rename) : b[i].body);
    fused.back().otherwise = fuse_loops(a[i].otherwise, b[i].otherwise);
  }
  return fused;
}

}  // namespace kiln::tir
