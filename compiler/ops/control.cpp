// The parts into which compiler/graph/expansion.cpp cuts If, Loop and Scan.
#include "compiler/ops/algebra.h"
#include "compiler/ops/op.h"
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

}  // namespace

Family control_ops() {
  return {
      {"kiln.Condition", condition_op, {maybe(kBool), maybe(untied(kInteger)), maybe(untied(kInteger))}},
      {"kiln.ScanLength", scan_length_op, {repeated(by_shape(untied(kAny)))}, {"axes"}},
      {"kiln.ScanResult", scan_result_op, {kAny}, {"axis", "reverse"}},
  };
}

}  // namespace kiln::ops
