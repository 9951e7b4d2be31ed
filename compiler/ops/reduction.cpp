#include "compiler/ops/algebra.h"
#include "compiler/ops/op.h"
#include "compiler/ops/views.h"

namespace kiln::ops {
namespace {

// Each of these drops the axes that it reduces, and may give a wider type than its operand's.
using Reducer = Tensor (*)(const Tensor& x, const Axes& axes);

template <Combiner kCombiner>
Tensor combined(const Tensor& x, const Axes& axes) {
  return reduce(x, axes, kCombiner, DropDims);
}

Tensor as_float(const Tensor& x) { return is_float(x.dtype()) ? widen(x) : cast(DType::Float64, x); }

Tensor average(const Tensor& x, const Axes& axes) { return mean(x, axes, DropDims); }
Tensor sum_square(const Tensor& x, const Axes& axes) { return sum(widen(x) * widen(x), axes, DropDims); }
Tensor l1_norm(const Tensor& x, const Axes& axes) { return sum(map_wide(x, abs), axes, DropDims); }
Tensor l2_norm(const Tensor& x, const Axes& axes) { return map(sum_square(as_float(x), axes), sqrt); }
Tensor log_sum(const Tensor& x, const Axes& axes) { return log(sum(as_float(x), axes, DropDims)); }

// Subtracting the maximum keeps exp finite. An infinite maximum is left out, as it would give inf - inf.
Tensor log_sum_exp(const Tensor& input, const Axes& axes) {
  const Tensor x = as_float(input);
  const auto finite_or_zero = [](const Expr& v) { return select(abs(v) < highest(v.dtype()), v, 0); };
  const Tensor shift = map(max(x, axes, DropDims), finite_or_zero);
  return log_sum(exp(x - unsqueeze(shift, axes)), axes) + shift;
}

Tensor with_kept_dims(const Call& call, const Tensor& reduced, const Axes& axes) {
  return call.flag("keepdims", true) ? unsqueeze(reduced, axes) : reduced;
}

OpDef reduce_op(std::string_view name, Reducer reducer, Parameter data = kNumber) {
  const auto legalize = [=](const Call& call) {
    const Tensor x = call.input(0);
    Axes axes = resolve_axes(call.stages(), call.find_indices(1, "axes").value_or(Exprs{}), x.rank());
    if (axes.empty() && !call.flag("noop_with_empty_axes")) axes = axis_range(0, x.rank());
    return with_kept_dims(call, cast(x.dtype(), reducer(x, axes)), axes);
  };
  return {name, legalize, {data, maybe(kIntegerList)}, {"axes", "keepdims", "noop_with_empty_axes"}};
}

// Finds the extreme, then the first or last position that attains it.
OpDef arg_op(std::string_view name, Combiner combiner) {
  const auto legalize = [=](const Call& call) {
    const Tensor x = call.input(0);
    const int axis = resolve_axis(call.integer("axis", 0), x.rank());
    call.require(x.dim(axis) > 0, "axis {} is empty", axis);

    const Tensor extreme = reduce(x, {axis}, combiner, DropDims);
    const Combiner tie_break = call.flag("select_last_index") ? Combiner::Max : Combiner::Min;
    const auto candidate = [&](const Indices& at, const Indices& over) {
      const Expr element = widen(x(interleave(at, {axis}, over)));
      return select(attains(element, extreme(at)), cast(DType::Int64, over[0]), identity(tie_break, DType::Int64));
    };
    const Tensor position = call.stages().reduce(extreme.shape(), Shape{x.dim(axis)}, tie_break, candidate);
    return with_kept_dims(call, position, {axis});
  };
  return {name, legalize, {kNumber}, {"axis", "keepdims", "select_last_index"}};
}

}  // namespace

Family reduction_ops() {
  return {
      arg_op("ArgMax", Combiner::Max),
      arg_op("ArgMin", Combiner::Min),
      reduce_op("ReduceL1", l1_norm),
      reduce_op("ReduceL2", l2_norm),
      reduce_op("ReduceLogSum", log_sum),
      reduce_op("ReduceLogSumExp", log_sum_exp),
      reduce_op("ReduceMax", combined<Combiner::Max>, kAny),
      reduce_op("ReduceMean", average),
      reduce_op("ReduceMin", combined<Combiner::Min>, kAny),
      reduce_op("ReduceProd", combined<Combiner::Product>, kAny),
      reduce_op("ReduceSum", combined<Combiner::Sum>),
      reduce_op("ReduceSumSquare", sum_square),
  };
}

}  // namespace kiln::ops
