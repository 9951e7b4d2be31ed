#pragma once

#include "compiler/expr/expr.h"

// Private to this folder: making nodes without checks or simplification.
namespace kiln {

// Fills in the derived fields.
Expr finish_node(Expr::Node node);
inline Expr make_node(Op op, DType dtype, Exprs args) {
  return finish_node({.op = op, .dtype = dtype, .args = std::move(args)});
}

// A total order that does not vary from run to run, and puts what uses only older variables first.
std::strong_ordering compare(const Expr& a, const Expr& b);

// The canonical form of an op on Indices that are not all constants.
Expr simplify_index(Op op, const Exprs& args);

}  // namespace kiln
