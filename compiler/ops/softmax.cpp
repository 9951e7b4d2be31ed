#include "compiler/ops/algebra.h"
#include "compiler/ops/compose.h"
#include "compiler/ops/op.h"
#include "compiler/ops/views.h"

namespace kiln::ops {
namespace {

// Subtracting the row's maximum keeps exp finite.
Tensor softmax(const Tensor& x, const Axes& axes) {
  const Tensor weights = exp(x - max(x, axes, KeepDims));
  return weights * reciprocal(sum(weights, axes, KeepDims));
}

// The weight of 1 that the maximum has stays out of the sum, where it would swamp small ones.
Tensor log_softmax(const Tensor& x, const Axes& axes) {
  const Tensor shifted = x - max(x, axes, KeepDims);
  const Tensor ties = map(shifted, [](const Expr& v) { return cast(v.dtype(), eq(v, 0)); });
  const Tensor others = map(shifted, [](const Expr& v) { return select(eq(v, 0), 0, exp(v)); });
  return shifted - map(sum(others, axes, KeepDims), sum(ties, axes, KeepDims),
                       [](const Expr& rest, const Expr& maxima) { return log1p(rest + (maxima - 1)); });
}

// 1 at the first maximum of each row.
Tensor hardmax(const Tensor& x, const Axes& axes) {
  if (is_empty(x.stages(), x.shape())) return x;
  const int axis = axes.front();
  const Shape row = pick(x.shape(), axes);
  const Tensor rows = reshape(x, join({head(x.shape(), axis), {product(row)}, tail(x.shape(), axes.back() + 1)}));
  const Tensor first = compose("ArgMax", {rows}, {{"axis", axis}, {"keepdims", 0}});
  return x.stages().compute(x.shape(), [&](const Indices& at) {
    const Expr place = cast(DType::Int64, flatten_index(pick(at, axes), row));
    return cast(x.dtype(), eq(place, first(pick(at, other_axes(axes, x.rank())))));
  });
}

// Before opset 13, a row is everything from the axis on.
Legalizer over_rows(Tensor (*f)(const Tensor&, const Axes&)) {
  return [=](const Call& call) {
    const Tensor x = call.input(0);
    const bool flattens = call.opset() < 13;
    const int axis = resolve_axis(call.integer("axis", flattens ? 1 : -1), x.rank());
    return cast(x.dtype(), f(widen(x), axis_range(axis, flattens ? x.rank() : axis + 1)));
  };
}

}  // namespace

Family softmax_ops() {
  return {
      {"Hardmax", over_rows(hardmax), {kFloat}, {"axis"}},
      {"LogSoftmax", over_rows(log_softmax), {kFloat}, {"axis"}},
      {"Softmax", over_rows(softmax), {kFloat}, {"axis"}},
  };
}

}  // namespace kiln::ops
