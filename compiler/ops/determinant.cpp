// Gaussian elimination with partial pivoting, one column at each step of a recurrence.
#include "compiler/ops/algebra.h"
#include "compiler/ops/op.h"
#include "compiler/ops/search.h"
#include "compiler/ops/views.h"

namespace kiln::ops {
namespace {

// For each matrix, the row from k on whose element in column k is largest.
Tensor pivot_rows(const Tensor& a, const Expr& k) {
  Stages& stages = a.stages();
  const Shape rows{a.dim(1)};
  const auto magnitude = [&](const Indices& at, const Indices& row) {
    return select(row[0] >= k, abs(a({at[0], row[0], k})), -1);
  };
  const Tensor largest = stages.reduce({a.dim(0)}, rows, Combiner::Max, magnitude);
  return stages.reduce({a.dim(0)}, rows, Combiner::Min, [&](const Indices& at, const Indices& row) {
    return cast(DType::Int32, select(attains(magnitude(at, row), largest(at)), row[0], rows[0]));
  });
}

// The state is the matrices, of which rows and columns from k on are left, and the product of their pivots so far.
std::vector<Tensor> eliminate(const Expr& k, const std::vector<Tensor>& state) {
  const Tensor& a = state[0];
  Stages& stages = a.stages();
  const Tensor rows = pivot_rows(a, k);
  const auto pivot_row = [&](const Expr& matrix) { return index_near(rows({matrix}), a.dim(1)); };
  const auto pivot = [&](const Expr& matrix) { return a({matrix, pivot_row(matrix), k}); };
  // Row k takes the place of the pivot's row.
  const auto swapped = [&](const Expr& matrix, const Expr& i, const Expr& j) {
    return select(eq(i, pivot_row(matrix)), a({matrix, k, j}), a({matrix, i, j}));
  };
  const Tensor factors = stages.compute(head(a.shape(), 2), [&](const Indices& at) {
    return select(eq(pivot(at[0]), 0), 0, swapped(at[0], at[1], k) / pivot(at[0]));
  });
  const Tensor reduced = stages.compute(a.shape(), [&](const Indices& at) {
    const Expr element = swapped(at[0], at[1], at[2]) - factors(head(at, 2)) * a({at[0], pivot_row(at[0]), at[2]});
    return select((at[1] > k) & (at[2] > k), element, 0);
  });
  const Tensor product = stages.compute({a.dim(0)}, [&](const Indices& at) {
    return state[1](at) * select(eq(pivot_row(at[0]), k), pivot(at[0]), -pivot(at[0]));
  });
  return {reduced, product};
}

Tensor det_op(const Call& call) {
  const Tensor x = call.input(0);
  call.require(x.rank() >= 2, "the input must have at least 2 axes");
  const Expr& size = x.shape().back();
  call.require(eq(x.dim(x.rank() - 2), size), "the matrices must be square");
  const Shape batch = head(x.shape(), x.rank() - 2);
  const Tensor a = reshape(widen(x), {product(batch), size, size});
  const Tensor ones = full(call.stages(), {a.dim(0)}, constant(a.dtype(), 1));
  return cast(x.dtype(), reshape(call.stages().recur(size, {a, ones}, eliminate, 0)[1], batch));
}

}  // namespace

Family determinant_ops() { return {{"Det", det_op, {kFloat}}}; }

}  // namespace kiln::ops
