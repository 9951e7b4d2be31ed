#include "compiler/ops/algebra.h"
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

// Before opset 13, a row is everything from the axis on.
Legalizer over_rows(Tensor (*f)(const Tensor&, const Axes&)) {
  return [=](const Call& call) {
    const Tensor x = call.input(0);
    const bool flattens = call.opset() < 13;
    const int axis = resolve_axis(call.integer("axis", flattens ? 1 : -1), x.rank());
    return cast(x.dtype(), f(widen(x), axis_range(axis, flattens ? x.rank() : axis + 1)));
  };
}

Tensor inverse_root(const Call& call, const Tensor& variance) {
  const double epsilon = call.real("epsilon", 1e-5F);
  return map(variance, [&](const Expr& v) { return 1 / sqrt(v + epsilon); });
}

struct Standardized {
  Tensor values;
  Tensor mean;
  Tensor inverse_deviation;
};

// The variance takes a second pass, so it stays accurate when the mean dwarfs the spread.
Standardized standardize(const Call& call, const Tensor& x, const Axes& axes) {
  const Tensor center = mean(x, axes, KeepDims);
  const Tensor centered = x - center;
  const Tensor inverse_deviation = inverse_root(call, mean(centered * centered, axes, KeepDims));
  return {centered * inverse_deviation, center, inverse_deviation};
}

DType stash_type(const Call& call) {
  const DType dtype = call.find_dtype("stash_type").value_or(DType::Float32);
  if (!is_float(dtype)) fail(Status::InvalidModel, "attribute \"stash_type\" must name a float type");
  return dtype;
}

// The input in the type that statistics are taken in, which is never narrower than its own.
Tensor stashed_input(const Call& call) {
  return stash_type(call) == DType::Float64 ? cast(DType::Float64, call.input(0)) : widen(call.input(0));
}

Axes trailing_axes(const Call& call, int rank) {
  return axis_range(resolve_axis(call.integer("axis", -1), rank), rank);
}

// An input that scales or shifts x.
Tensor per_element(const Call& call, int input, const Tensor& x) {
  call.require(broadcasts_to(call.input(input), x.shape()), "input {} must broadcast to the shape of input 0", input);
  return cast(x.dtype(), call.input(input));
}

Tensor per_channel(const Call& call, int input, const Tensor& x) {
  call.require_shape(call.input(input), {x.dim(1)}, fmt::format("input {}", input));
  return along(cast(x.dtype(), call.input(input)), 1, x.rank());
}

Tensor channelled_input(const Call& call) {
  call.require(call.input(0).rank() >= 2, "the input needs a batch and a channel axis");
  return stashed_input(call);
}

Results layer_normalization_op(const Call& call) {
  const Tensor x = stashed_input(call);
  const Standardized standard = standardize(call, x, trailing_axes(call, x.rank()));
  Tensor y = standard.values * per_element(call, 1, x);
  if (call.has(2)) y = y + per_element(call, 2, x);
  const DType stash = stash_type(call);
  return {cast(call.input(0).dtype(), y), cast(stash, standard.mean), cast(stash, standard.inverse_deviation)};
}

Tensor rms_normalization_op(const Call& call) {
  const Tensor x = stashed_input(call);
  const Tensor normalized = x * inverse_root(call, mean(x * x, trailing_axes(call, x.rank()), KeepDims));
  return cast(call.input(1).dtype(), normalized * per_element(call, 1, x));
}

Tensor instance_normalization_op(const Call& call) {
  const Tensor x = channelled_input(call);
  const Tensor standard = standardize(call, x, axis_range(2, x.rank())).values;
  return cast(call.input(0).dtype(), standard * per_channel(call, 1, x) + per_channel(call, 2, x));
}

// The scale and bias have an entry for each group before opset 21, and for each channel since.
Tensor group_normalization_op(const Call& call) {
  const Tensor x = channelled_input(call);
  const int64_t groups = call.count("num_groups");
  call.require(eq(x.dim(1) % groups, 0), "the channels do not divide into {} groups", groups);

  const Tensor grouped = reshape(x, join({{x.dim(0), groups, x.dim(1) / groups}, tail(x.shape(), 2)}));
  Tensor y = standardize(call, grouped, axis_range(2, grouped.rank())).values;
  if (call.opset() >= 21) y = reshape(y, x.shape());
  y = y * per_channel(call, 1, y) + per_channel(call, 2, y);
  return cast(call.input(0).dtype(), reshape(y, x.shape()));
}

Tensor batch_normalization_op(const Call& call) {
  bool is_training = call.flag("training_mode");
  for (int output = 1; output < call.output_count(); ++output) is_training |= call.wants(output);
  if (is_training) fail(Status::Unsupported, "training mode is unsupported");
  if (!call.flag("spatial", true)) fail(Status::Unsupported, "spatial=0 is unsupported");

  // A vector is a batch with one channel.
  const Tensor input = call.input(0);
  const Tensor x = input.rank() == 1 ? unsqueeze(widen(input), {1}) : channelled_input(call);
  const Tensor scale = per_channel(call, 1, x) * inverse_root(call, per_channel(call, 4, x));
  const Tensor y = (x - per_channel(call, 3, x)) * scale + per_channel(call, 2, x);
  return cast(input.dtype(), reshape(y, input.shape()));
}

}  // namespace

Family normalization_ops() {
  constexpr Parameter kAnyFloat = untied(kFloat);
  return {
      {"BatchNormalization",
       batch_normalization_op,
       {kFloat, kAnyFloat, kAnyFloat, kAnyFloat, kAnyFloat},
       {"epsilon", "momentum", "spatial", "training_mode"},
       5},
      {"GroupNormalization", group_normalization_op, {kFloat, kFloat, kFloat}, {"epsilon", "num_groups", "stash_type"}},
      {"InstanceNormalization", instance_normalization_op, {kFloat, kFloat, kFloat}, {"epsilon"}},
      {"LayerNormalization",
       layer_normalization_op,
       {kFloat, kFloat, maybe(kFloat)},
       {"axis", "epsilon", "stash_type"},
       3},
      {"LogSoftmax", over_rows(log_softmax), {kFloat}, {"axis"}},
      {"RMSNormalization", rms_normalization_op, {kFloat, kAnyFloat}, {"axis", "epsilon", "stash_type"}},
      {"Softmax", over_rows(softmax), {kFloat}, {"axis"}},
  };
}

}  // namespace kiln::ops
