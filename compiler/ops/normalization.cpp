#include "compiler/ops/algebra.h"
#include "compiler/ops/op.h"
#include "compiler/ops/views.h"

namespace kiln::ops {
namespace {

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

Tensor per_feature(const Call& call, int input, const Tensor& x) {
  call.require_shape(call.input(input), tail(x.shape(), 1), fmt::format("input {}", input));
  return cast(x.dtype(), call.input(input));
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
  if (is_training) fail(Status::Unsupported, "training mode is out of scope");

  // A vector is a batch with one channel.
  const Tensor input = call.input(0);
  const Tensor x = input.rank() == 1 ? unsqueeze(widen(input), {1}) : channelled_input(call);
  const auto parameter = call.flag("spatial", true) ? per_channel : per_feature;
  const Tensor scale = parameter(call, 1, x) * inverse_root(call, parameter(call, 4, x));
  const Tensor y = (x - parameter(call, 3, x)) * scale + parameter(call, 2, x);
  return cast(input.dtype(), reshape(y, input.shape()));
}

// Here epsilon is added outside the root. An empty list of axes means all of them.
Tensor mean_variance_normalization_op(const Call& call) {
  const Tensor x = widen(call.input(0));
  const auto named = call.find<std::vector<int64_t>>("axes").value_or(std::vector<int64_t>{0, 2, 3});
  const Axes axes =
      named.empty() ? axis_range(0, x.rank()) : resolve_axes(call.stages(), {named.begin(), named.end()}, x.rank());
  const Tensor centered = x - mean(x, axes, KeepDims);
  const Tensor deviation = map(mean(centered * centered, axes, KeepDims),
                               [&](const Expr& v) { return sqrt(v) + call.real("epsilon", 1e-9F); });
  return cast(call.input(0).dtype(), centered * reciprocal(deviation));
}

// A row of zeros stays as it is.
Tensor lp_normalization_op(const Call& call) {
  const int64_t p = call.integer("p", 2);
  if (p != 1 && p != 2) fail(Status::InvalidModel, "attribute \"p\" is {}, but must be 1 or 2", p);
  const Tensor x = widen(call.input(0));
  const Axes axes{resolve_axis(call.integer("axis", -1), x.rank())};
  const Tensor norms = p == 1 ? sum(map(x, abs), axes, KeepDims) : map(sum(x * x, axes, KeepDims), sqrt);
  const Tensor y = map(x, norms, [](const Expr& v, const Expr& norm) { return select(eq(norm, 0), 0, v / norm); });
  return cast(call.input(0).dtype(), y);
}

Tensor lrn_op(const Call& call) {
  Stages& stages = call.stages();
  const Tensor x = channelled_input(call);
  const int64_t size = call.count("size");
  const auto reach = [&](int64_t channels) {
    return replaced(Exprs(x.rank(), 0), 1, stages.holds(channels <= x.dim(1)) ? channels : x.dim(1));
  };
  const Tensor squares = pad(x * x, reach((size - 1) / 2), reach(size / 2), constant(x.dtype(), 0));
  const Tensor totals =
      stages.reduce(x.shape(), Shape{squares.dim(1) - x.dim(1) + 1}, Combiner::Sum,
                    [&](const Indices& at, const Indices& over) { return squares(replaced(at, 1, at[1] + over[0])); });
  const double scale = call.real("alpha", 1e-4F) / static_cast<double>(size);
  return map_wide(call.input(0), totals, [&](const Expr& v, const Expr& total) {
    return v * pow(call.real("bias", 1) + scale * total, -call.real("beta", 0.75F));
  });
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
      {"LRN", lrn_op, {kFloat}, {"alpha", "beta", "bias", "size"}},
      {"LayerNormalization",
       layer_normalization_op,
       {kFloat, kFloat, maybe(kFloat)},
       {"axis", "epsilon", "stash_type"},
       3},
      {"LpNormalization", lp_normalization_op, {kFloat}, {"axis", "p"}},
      {"MeanVarianceNormalization", mean_variance_normalization_op, {kFloat}, {"axes", "epsilon"}},
      {"RMSNormalization", rms_normalization_op, {kFloat, kAnyFloat}, {"axis", "epsilon", "stash_type"}},
  };
}

}  // namespace kiln::ops
