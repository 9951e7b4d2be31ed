#include <algorithm>

#include "compiler/expr/scalar.h"
#include "compiler/ops/algebra.h"
#include "compiler/ops/float_sizes.h"
#include "compiler/ops/op.h"

namespace kiln::ops {
namespace {

Tensor shape_op(const Call& call) {
  const Tensor x = call.input(0);
  const auto bound = [&](std::string_view name, int fallback) {
    const int64_t given = call.integer(name, fallback);
    return static_cast<int>(std::clamp<int64_t>(given < 0 ? given + x.rank() : given, 0, x.rank()));
  };
  const Exprs sizes = pick(x.shape(), axis_range(bound("start", 0), bound("end", x.rank())));
  return call.stages().literal(DType::Int64, {sizes.size()}, sizes);
}

Tensor size_op(const Call& call) { return call.stages().literal(DType::Int64, {}, {product(call.input(0).shape())}); }

Tensor constant_of_shape_op(const Call& call) {
  Expr value = constant(DType::Float32, 0);
  if (const std::optional<Array> given = call.find<Array>("value")) {
    if (given->elements() != 1) fail(Status::InvalidModel, "attribute \"value\" must have one element");
    value = to_expr(given->dtype, read_scalar(given->dtype, given->data));
  }
  const Shape shape = call.indices(0);
  call.require_possible(value.dtype(), shape);
  return full(call.stages(), shape, value);
}

Tensor whole_range(const Call& call, const Expr& start, const Expr& limit, const Expr& delta) {
  const int64_t step = call.stages().pin(delta);
  const Expr count = ceil_div(call.at_least_zero(step > 0 ? limit - start : start - limit), std::abs(step));
  return call.stages().compute({count},
                               [&](const Indices& at) { return cast(call.input(0).dtype(), start + at[0] * step); });
}

Tensor integer_range(const Call& call) {
  const auto operand = [&](int input) {
    const Expr value = call.indices(input)[0];
    if (!call.stages().holds(abs(value) < kBeyondAnySize)) fail(Status::Unsupported, "input {} reaches 2^41", input);
    return value;
  };
  return whole_range(call, operand(0), operand(1), operand(2));
}

Tensor float_range(const Call& call) {
  const auto whole = [&](int input) {
    return whole_number(call.stages(), call.stages().elements(call.input(input))[0]);
  };
  if (const auto start = whole(0), limit = whole(1), delta = whole(2); start && limit && delta)
    return whole_range(call, *start, *limit, *delta);

  const DType dtype = call.input(0).dtype();
  const auto operand = [&](int input) { return constant(widened(dtype), call.reals(input)[0]); };
  const Expr steps = (operand(1) - operand(0)) / operand(2);
  call.require(eq(steps, steps), "the number of steps is NaN");
  const Expr count = max(cast(DType::Index, ceil(steps)), 0);
  call.require_possible(dtype, {count});
  return call.stages().compute(
      {count}, [&](const Indices& at) { return cast(dtype, operand(0) + cast(widened(dtype), at[0]) * operand(2)); });
}

// "stash_type" can only ask for what is done anyway: half floats are counted in float32.
Tensor range_op(const Call& call) {
  for (const Tensor& input : call.inputs()) call.require(eq(product(input.shape()), 1), "the inputs must be scalars");
  const bool counts_floats = is_float(call.input(0).dtype());
  call.require(counts_floats ? boolean(call.reals(2)[0] != 0) : ne(call.indices(2)[0], 0), "the step is 0");
  return counts_floats ? float_range(call) : integer_range(call);
}

Tensor eye_like_op(const Call& call) {
  const Tensor x = call.input(0);
  call.require(x.rank() == 2, "the input must be a matrix");
  const int64_t diagonal = std::clamp(call.integer("k", 0), -kBeyondAnySize, kBeyondAnySize);
  const DType dtype = call.find_dtype("dtype").value_or(x.dtype());
  return call.stages().compute(x.shape(), [&](const Indices& at) { return cast(dtype, eq(at[1] - at[0], diagonal)); });
}

// A negative index counts from the end, and one that is out of range lights nothing.
Tensor one_hot_op(const Call& call) {
  const Tensor indices = call.input(0);
  const Tensor values = call.input(2);
  call.require(eq(product(call.input(1).shape()), 1), "the depth must have one element");
  call.require_shape(values, {2}, "the values");
  const Expr depth = is_float(call.input(1).dtype()) ? constant(DType::Index, call.reals(1)[0]) : call.indices(1)[0];
  const int axis = resolve_axis(call.integer("axis", -1), indices.rank() + 1);
  const Shape shape = interleave(indices.shape(), {axis}, {depth});
  call.require_possible(values.dtype(), shape);

  return call.stages().compute(shape, [&](const Indices& at) {
    const Expr given = indices(pick(at, other_axes({axis}, indices.rank() + 1)));
    const Expr index = cast(DType::Int64, given);
    const Expr from_start = index + select((index < 0) & (given < 0), cast(DType::Int64, depth), 0);
    return select(eq(from_start, cast(DType::Int64, at[axis])), values({1}), values({0}));
  });
}

}  // namespace

Family generator_ops() {
  return {
      {"ConstantOfShape", constant_of_shape_op, {kIntegerList}, {"value"}},
      {"EyeLike", eye_like_op, {by_shape(kAny)}, {"dtype", "k"}},
      {"OneHot", one_hot_op, {untied(kNumber), by_value(untied(kNumber)), kAny}, {"axis"}},
      {"Range", range_op, {by_value(kNumber), by_value(kNumber), by_value(kNumber)}, {"stash_type"}},
      {"Shape", shape_op, {by_shape(kAny)}, {"start", "end"}},
      {"Size", size_op, {by_shape(kAny)}},
  };
}

}  // namespace kiln::ops
