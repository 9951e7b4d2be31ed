#include <algorithm>
#include <cmath>

#include "compiler/ops/algebra.h"
#include "compiler/ops/float_sizes.h"
#include "compiler/ops/op.h"
#include "compiler/ops/resample.h"

namespace kiln::ops {
namespace {

Stretch by_factor(int axis, const Expr& size, double scale) {
  return {axis, size, constant(DType::Float64, scale), constant(DType::Float64, 1)};
}

// The product is rounded to float32 before its floor is taken, so that 0.7 times 10 is 7.
Expr scaled_size(const Call& call, const Expr& size, double scale) {
  if (scale == std::floor(scale)) return size * static_cast<int64_t>(scale);
  const Expr scaled = floor(cast(DType::Float32, size) * scale);
  const std::optional<Expr> exact = whole_number(call.stages(), scaled);
  return exact ? *exact : cast(DType::Index, call.pinned(scaled));
}

std::vector<Stretch> by_scales(const Call& call, const Axes& axes, const std::vector<double>& scales) {
  call.require(scales.size() == axes.size(), "there are {} scales for {} axes", scales.size(), axes.size());
  std::vector<Stretch> stretches;
  for (size_t i = 0; i < axes.size(); ++i) {
    const double scale = scales[i];
    call.require(scale > 0 && scale < (1 << 20), "the scale {} must be above 0 and below 2^20", scale);
    stretches.push_back(by_factor(axes[i], scaled_size(call, call.input(0).dim(axes[i]), scale), scale));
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
  const Axes axes = named_axes(call, call.input(0).rank());
  if (const auto scales = call.find<std::vector<float>>("scales")) {
    return by_scales(call, axes, {scales->begin(), scales->end()});
  }
  if (call.opset() < 11) return by_scales(call, axes, call.reals(1));

  const std::vector<double> scales = call.has(2) ? call.reals(2) : std::vector<double>{};
  const Shape sizes = call.has(3) ? call.indices(3) : Shape{};
  call.require(scales.empty() != sizes.empty(), "either scales or sizes must be given, and not both");
  return sizes.empty() ? by_scales(call, axes, scales) : to_sizes(call, axes, sizes);
}

// The box lists all its starts and then all its ends.
void set_box(const Call& call, std::vector<Stretch>& stretches) {
  const Tensor box = cast(DType::Float64, call.input(1));
  call.require_shape(box, {2 * stretches.size()}, "roi");
  for (size_t i = 0; i < stretches.size(); ++i) {
    stretches[i].start = box({i});
    stretches[i].end = box({stretches.size() + i});
  }
}

// Fills in the positions that fall outside the input.
Tensor extrapolate(const Call& call, const Tensor& y, const std::vector<Stretch>& stretches) {
  return call.stages().compute(y.shape(), [&](const Indices& at) {
    Expr is_inside = boolean(true);
    for (const Stretch& stretch : stretches) {
      is_inside = is_inside & falls_inside(call, stretch, call.input(0).dim(stretch.axis), at[stretch.axis]);
    }
    return select(is_inside, y(at), call.real("extrapolation_value", 0));
  });
}

// Interpolated integers are rounded to the nearest.
Tensor resize_op(const Call& call) {
  const Tensor x = call.input(0);
  std::vector<Stretch> stretches = stretches_of(call);
  if (crops(call)) set_box(call, stretches);
  Tensor y = x;
  for (const Stretch& stretch : stretches) y = resample(call, y, stretch);
  if (crops(call)) y = extrapolate(call, y, stretches);
  return cast(x.dtype(), is_float(y.dtype()) && !is_float(x.dtype()) ? map(y, round) : y);
}

}  // namespace

Family resize_ops() {
  constexpr Parameter kReals = maybe(by_value(untied(kFloat)));
  // Opset 11 put the box, which decides no shape, where the scales were.
  Parameter box = kReals;
  box.is_value_before_opset = 11;
  return {
      {"Resize",
       resize_op,
       {kAny, box, kReals, maybe(kIntegerList)},
       {"antialias", "axes", "coordinate_transformation_mode", "cubic_coeff_a", "exclude_outside",
        "extrapolation_value", "keep_aspect_ratio_policy", "mode", "nearest_mode"}},
      {"Upsample", resize_op, {kAny, kReals}, {"mode", "scales"}},
  };
}

}  // namespace kiln::ops
