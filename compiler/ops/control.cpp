// The parts into which compiler/graph/expansion.cpp cuts If, Loop, Scan and NonZero.
#include "compiler/ops/algebra.h"
#include "compiler/ops/op.h"
#include "compiler/ops/search.h"
#include "compiler/ops/views.h"

namespace kiln::ops {
namespace {

// Whether a condition holds and a trip is below a count, as far as those are given.
Tensor condition_op(const Call& call) {
  Expr holds = call.has(0) ? call.scalar(0) : boolean(true);
  if (call.has(2)) holds = holds & (cast(DType::Int64, call.scalar(1)) < cast(DType::Int64, call.scalar(2)));
  return full(call.stages(), {}, holds);
}

Tensor scan_length_op(const Call& call) {
  const std::vector<Tensor> sequences = call.inputs();
  const auto axes = call.get<std::vector<int64_t>>("axes");
  call.require(axes.size() == sequences.size(), "there must be an axis for each input");
  const auto length = [&](size_t i) { return sequences[i].dim(resolve_axis(axes[i], sequences[i].rank())); };
  for (size_t i = 1; i < sequences.size(); ++i)
    call.require(eq(length(i), length(0)), "the scanned axes differ in length");
  return call.stages().literal(DType::Int64, {}, {length(0)});
}

// Moves the leading axis of a stack to its place.
Tensor scan_result_op(const Call& call) {
  Tensor stack = call.input(0);
  const int axis = resolve_axis(call.integer("axis", 0), stack.rank());
  if (call.flag("reverse")) stack = slice(stack, 0, stack.dim(0) - 1, stack.dim(0), -1);
  Axes order = axis_range(1, stack.rank());
  order.insert(order.begin() + axis, 0);
  return transpose(stack, order);
}

Tensor non_zero_count_op(const Call& call) {
  const Tensor flags = cast(DType::Bool, call.input(0));
  return sum(cast(DType::Int64, flags), axis_range(0, flags.rank()), DropDims);
}

Tensor non_zero_positions_op(const Call& call) {
  Stages& stages = call.stages();
  const Tensor x = call.input(0);
  const Expr size = product(x.shape());
  call.require(eq(product(call.input(1).shape()), 1), "the count must be a scalar");
  const Shape shape{x.rank(), call.indices(1)[0]};
  call.require((shape[1] >= 0) & (shape[1] <= size), "the count is not that of any elements");
  if (is_empty(stages, shape)) return full(stages, shape, int_constant(DType::Int64, 0));

  const Tensor flat = positions_of_true(reshape(cast(DType::Bool, x), {1, size}), shape[1]);
  return stages.compute(shape, [&](const Indices& at) {
    const Indices position = unflatten_index(max(cast(DType::Index, flat({0, at[1]})), 0), x.shape());
    Expr coordinate = position[0];
    for (int axis = 1; axis < x.rank(); ++axis) coordinate = select(eq(at[0], axis), position[axis], coordinate);
    return cast(DType::Int64, coordinate);
  });
}

}  // namespace

Family control_ops() {
  return {
      {"kiln.Condition", condition_op, {maybe(kBool), maybe(untied(kInteger)), maybe(untied(kInteger))}},
      {"kiln.NonZeroCount", non_zero_count_op, {kAny}},
      {"kiln.NonZeroPositions", non_zero_positions_op, {kAny, kIntegerList}},
      {"kiln.ScanLength", scan_length_op, {repeated(by_shape(untied(kAny)))}, {"axes"}},
      {"kiln.ScanResult", scan_result_op, {kAny}, {"axis", "reverse"}},
  };
}

}  // namespace kiln::ops
