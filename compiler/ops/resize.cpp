#include <algorithm>
#include <cmath>

#include "compiler/ops/algebra.h"
#include "compiler/ops/op.h"
#include "compiler/ops/resample.h"

namespace kiln::ops {
namespace {

Stretch by_factor(int axis, const Expr& size, double scale) {
  return {axis, size, constant(DType::Float64, scale), constant(DType::Float64, 1)};
}

// The product is rounded to float32 before its floor is taken, so that 0.7 times 10 is 7.
std::vector<Stretch> by_scales(const Call& call, const Axes& axes, const std::vector<double>& scales) {
  call.require(scales.size() == axes.size(), "there are {} scales for {} axes", scales.size(), axes.size());
  std::vector<Stretch> stretches;
  for (size_t i = 0; i < axes.size(); ++i) {
    const double scale = scales[i];
    call.require(scale > 0 && scale < (1 << 20), "the scale {} must be above 0 and below 2^20", scale);
    const Expr size = call.input(0).dim(axes[i]);
    const Expr scaled = scale == std::floor(scale)
                            ? size * static_cast<int64_t>(scale)
                            : cast(DType::Index, constant(DType::Float32, scale) * call.stages().pin(size));
    stretches.push_back(by_factor(axes[i], scaled, scale));
  }
  return stretches;
}

std::vector<Stretch> to_sizes(const Call& call, const Axes& axes, const Shape& sizes) {
  Stages& stages = call.stages();
  const Shape old_sizes = pick(call.input(0).shape(), axes);
  call.require(sizes.size() == axes.size(), "there are {} sizes for {} axes", sizes.size(), axes.size());
  call.require_possible(call.input(0).dtype(), sizes);

  std::vector<Stretch> stretches;
  const std::string_view policy = call.choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
  if (policy == "stretch") {
    for (size_t i = 0; i < axes.size(); ++i) {
      stretches.push_back({axes[i], sizes[i], cast(DType::Float64, sizes[i]), cast(DType::Float64, old_sizes[i])});
    }
    return stretches;
  }

  call.require(product(old_sizes) > 0, "an empty input has no aspect ratio");
  const auto old_size = [&](size_t i) { return static_cast<double>(stages.pin(old_sizes[i])); };
  std::vector<double> scales;
  for (size_t i = 0; i < axes.size(); ++i) scales.push_back(static_cast<double>(stages.pin(sizes[i])) / old_size(i));
  const double scale = policy == "not_larger" ? std::ranges::min(scales) : std::ranges::max(scales);
  for (size_t i = 0; i < axes.size(); ++i) {
    stretches.push_back(by_factor(axes[i], constant(DType::Index, scale * old_size(i) + 0.5), scale));
  }
  return stretches;
}

// An empty tensor also stands for an input that is left out.
std::vector<Stretch> stretches_of(const Call& call) {
  const int rank = call.input(0).rank();
  const auto named = call.find<std::vector<int64_t>>("axes");
  const Axes axes =
      named ? resolve_axes(call.stages(), Exprs(named->begin(), named->end()), rank) : axis_range(0, rank);
  if (const auto scales = call.find<std::vector<float>>("scales")) {
    return by_scales(call, axes, {scales->begin(), scales->end()});
  }
  if (call.opset() < 11) return by_scales(call, axes, call.reals(1));

  const std::vector<double> scales = call.has(2) ? call.reals(2) : std::vector<double>{};
  const Shape sizes = call.has(3) ? call.indices(3) : Shape{};
  call.require(scales.empty() != sizes.empty(), "either scales or sizes must be given, and not both");
  return sizes.empty() ? by_scales(call, axes, scales) : to_sizes(call, axes, sizes);
}

Tensor resize_op(const Call& call) {
  Tensor x = call.input(0);
  for (const Stretch& stretch : stretches_of(call)) x = resample(call, x, stretch);
  return cast(call.input(0).dtype(), x);
}

}  // namespace

Family resize_ops() {
  constexpr Parameter kReals = maybe(by_value(untied(kFloat)));
  return {
      {"Resize",
       resize_op,
       {kAny, kReals, kReals, maybe(kIntegerList)},
       {"antialias", "axes", "coordinate_transformation_mode", "cubic_coeff_a", "exclude_outside",
        "extrapolation_value", "keep_aspect_ratio_policy", "mode", "nearest_mode"}},
      {"Upsample", resize_op, {kAny, kReals}, {"mode", "scales"}},
  };
}

}  // namespace kiln::ops
