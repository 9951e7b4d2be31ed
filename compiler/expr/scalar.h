#pragma once

#include <cstddef>
#include <span>

#include "compiler/expr/expr.h"

// What each op means on actual numbers. Constant folding and the TIR interpreter both use this.
namespace kiln {

// A value of some dtype, held as Expr::Node holds a constant.
struct Scalar {
  int64_t integer = 0;
  double real = 0;
};

// `operand` is the dtype of the last operand. Checked gives 0 when out of range; Const, Var and Load are not ops here.
Scalar evaluate(Op op, DType result, DType operand, std::span<const Scalar> args);

Scalar read_scalar(DType dtype, const std::byte* from);
void write_scalar(DType dtype, Scalar value, std::byte* to);

Expr to_expr(DType dtype, Scalar value);
inline Scalar to_scalar(const Expr& constant) { return {constant->integer, constant->real}; }

}  // namespace kiln
