#include "compiler/ops/algebra.h"
#include "compiler/ops/op.h"
#include "compiler/ops/views.h"

namespace kiln::ops {
namespace {

// A vector is a row on the left and a column on the right, and the axis that this adds is dropped again.
Tensor matmul_op(const Call& call) {
  const Tensor a = call.input(0);
  const Tensor b = call.input(1);
  call.require(a.rank() > 0 && b.rank() > 0, "the operands must not be scalars");

  const Tensor y = matmul(a.rank() == 1 ? unsqueeze(a, {0}) : a, b.rank() == 1 ? unsqueeze(b, {1}) : b);
  Axes added;
  if (a.rank() == 1) added.push_back(y.rank() - 2);
  if (b.rank() == 1) added.push_back(y.rank() - 1);
  return cast(a.dtype(), squeeze(y, added));
}

Tensor scaled(const Tensor& x, double factor) {
  if (factor == 1) return x;
  return map(x, [&](const Expr& v) { return v * factor; });
}

Tensor gemm_op(const Call& call) {
  const Tensor a = call.input(0);
  const Tensor b = call.input(1);
  call.require(a.rank() == 2 && b.rank() == 2, "the operands must be matrices");
  const double alpha = call.real("alpha", 1);
  const double beta = call.real("beta", 1);
  const bool scales_integers = is_integer(a.dtype()) && (alpha != 1 || beta != 1);
  const DType working = scales_integers ? DType::Float64 : widened(a.dtype());

  const Tensor left = call.flag("transA") ? transpose(a, {1, 0}) : a;
  const Tensor right = call.flag("transB") ? transpose(b, {1, 0}) : b;
  Tensor y = scaled(cast(working, matmul(left, right)), alpha);
  // As in BLAS, C is not read when beta is 0.
  if (call.has(2) && beta != 0) {
    call.require(broadcasts_to(call.input(2), y.shape()), "C must broadcast to {}", shape_text(y.shape()));
    y = y + scaled(cast(working, call.input(2)), beta);
  }
  return cast(a.dtype(), y);
}

}  // namespace

Family contraction_ops() {
  return {
      {"Gemm", gemm_op, {kNumber, kNumber, maybe(kNumber)}, {"alpha", "beta", "transA", "transB"}},
      {"MatMul", matmul_op, {kNumber, kNumber}},
  };
}

}  // namespace kiln::ops
