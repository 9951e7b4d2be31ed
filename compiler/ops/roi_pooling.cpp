// Pooling of boxes that come from data, each into a fixed grid of bins. A box is (x1, y1, x2, y2).
#include <array>

#include "compiler/ops/algebra.h"
#include "compiler/ops/op.h"
#include "compiler/ops/sampling.h"
#include "compiler/ops/views.h"
#include "compiler/ops/window.h"

namespace kiln::ops {
namespace {

// The shape of the result.
Shape pooled_shape(const Call& call, int columns, const Shape& bins) {
  const Tensor x = call.input(0);
  const Tensor boxes = call.input(1);
  call.require(x.rank() == 4, "the input needs a batch, a channel and 2 spatial axes");
  call.require(boxes.rank() == 2 && call.stages().holds(eq(boxes.dim(1), columns)),
               "the boxes must be a matrix with {} columns", columns);
  call.require((x.dim(0) * x.dim(2) * x.dim(3) > 0) | eq(boxes.dim(0), 0), "the input is empty");
  return join({{boxes.dim(0), x.dim(1)}, bins});
}

// The two ends of each box along spatial axis 0 or 1, in the input's pixels.
std::array<Tensor, 2> ends_along(const Call& call, int axis) {
  const Tensor scaled = map(call.input(1), [&](const Expr& v) { return widen(v) * call.real("spatial_scale", 1); });
  return {take(scaled, 1, scaled.dim(1) - 3 - axis), take(scaled, 1, scaled.dim(1) - 1 - axis)};
}

Expr bounded_index(const Expr& real, const Expr& most) { return clamp(cast(DType::Index, real), 0, most); }

// Where RoiAlign samples one spatial axis of the input.
class SampledAxis {
 public:
  SampledAxis(const Call& call, int axis, const Expr& bins) : size_(call.input(0).dim(2 + axis)) {
    const bool shifts = call.opset() >= 16 && call.choice("coordinate_transformation_mode",
                                                          {"half_pixel", "output_half_pixel"}) == "half_pixel";
    const auto [first, last] = ends_along(call, axis);
    start_ = map(first, [&](const Expr& v) { return shifts ? v - 0.5 : v; });
    bin_ = map(last - first, [&](const Expr& v) { return (shifts ? v : max(v, 1)) / cast(v.dtype(), bins); });
    if (call.integer("sampling_ratio", 0) != 0) ratio_ = call.count("sampling_ratio");
  }

  // In each bin of a box, as a float.
  Expr samples(const Expr& box) const { return ratio_ ? constant(bin_.dtype(), *ratio_) : max(ceil(bin_({box})), 0); }

  // Adaptive samples are over half a pixel apart, so however large a box is, these include all that fall on the
  // image, and one that does not.
  Expr visited(const Expr& box) const { return ratio_ ? *ratio_ : bounded_index(samples(box), 2 * size_ + 8); }

  Taps taps(const Expr& box, const Expr& bin, const Expr& visit) const {
    const auto real = [&](const Expr& index) { return cast(bin_.dtype(), index); };
    const Expr origin = start_({box}) + real(bin) * bin_({box});
    const Expr step = bin_({box}) / max(samples(box), 1);
    const Expr skipped =
        ratio_ ? real(0) : clamp(floor((-1 - origin) / step) - 1, 0, samples(box) - real(visited(box)));
    const Expr at = origin + (skipped + real(visit) + 0.5) * step;

    Taps taps = taps_around(clamp(at, 0, real(size_ - 1)), size_, Filter::Linear, Outside::Border);
    for (Tap& tap : taps) tap.is_inside = (at >= -1) & (at <= real(size_));
    return taps;
  }

 private:
  Expr size_;
  Tensor start_;
  Tensor bin_;
  std::optional<int64_t> ratio_;
};

// The maximum is that of the weighted corners and not of the samples, as in ONNX's own tests.
Tensor roi_align_op(const Call& call) {
  Stages& stages = call.stages();
  const Tensor x = call.input(0);
  const Tensor images = call.input(2);
  const Shape shape = pooled_shape(call, 4, {call.count("output_height", 1), call.count("output_width", 1)});
  call.require_shape(images, {shape[0]}, "the batch indices");
  if (is_empty(stages, shape)) return full(stages, shape, constant(x.dtype(), 0));

  const SampledAxis rows(call, 0, shape[2]);
  const SampledAxis columns(call, 1, shape[3]);
  const Combiner combiner = call.choice("mode", {"avg", "max"}) == "avg" ? Combiner::Sum : Combiner::Max;
  const auto extents = [&](const Indices& at) { return Shape{rows.visited(at[0]), columns.visited(at[0])}; };
  const Tensor joined = stages.reduce(shape, extents, combiner, [&](const Indices& at, const Indices& over) {
    const Indices plane{checked(to_index(images({at[0]})), x.dim(0)), at[1]};
    const std::vector taps{rows.taps(at[0], at[2], over[0]), columns.taps(at[0], at[3], over[1])};
    return sample(x, plane, taps, widened(x.dtype()), combiner);
  });
  return stages.compute(shape, [&](const Indices& at) {
    const Expr count = rows.samples(at[0]) * columns.samples(at[0]);
    return cast(x.dtype(), select(count > 0, combiner == Combiner::Sum ? joined(at) / count : joined(at), 0));
  });
}

// For each box and bin, the first pixel along an axis and the one after the last. Boxes snap to whole pixels.
std::array<Tensor, 2> bin_edges(const Call& call, int axis, const Expr& bins) {
  const auto snapped = [](const Expr& v) { return select(v < 0, ceil(v - 0.5), floor(v + 0.5)); };
  const std::array<Tensor, 2> ends = ends_along(call, axis);
  const auto edge = [&](int side) {
    return call.stages().compute({ends[0].dim(0), bins}, [&](const Indices& at) {
      const Expr start = snapped(ends[0]({at[0]}));
      const Expr bin = max(snapped(ends[1]({at[0]})) - start + 1, 1) / cast(start.dtype(), bins);
      const Expr offset = cast(start.dtype(), at[1] + side) * bin;
      const Expr pixel = start + (side == 0 ? floor(offset) : ceil(offset));
      return cast(DType::Int64, bounded_index(pixel, call.input(0).dim(2 + axis)));
    });
  };
  return {edge(0), edge(1)};
}

// Each box has its image's index in front. An empty bin gives 0.
Tensor max_roi_pool_op(const Call& call) {
  Stages& stages = call.stages();
  const Tensor x = call.input(0);
  call.require(call.get<std::vector<int64_t>>("pooled_shape").size() == 2, "pooled_shape needs a height and a width");
  const std::vector<int64_t> bins = spatial_attribute(call, "pooled_shape", 2, 1);
  const Shape shape = pooled_shape(call, 5, {bins[0], bins[1]});
  if (is_empty(stages, shape)) return full(stages, shape, constant(x.dtype(), 0));

  const std::array edges{bin_edges(call, 0, bins[0]), bin_edges(call, 1, bins[1])};
  const auto edge = [&](const Indices& at, int axis, int side) {
    return to_index(edges[axis][side]({at[0], at[2 + axis]}));
  };
  const auto extents = [&](const Indices& at) {
    const auto length = [&](int axis) { return clamp(edge(at, axis, 1) - edge(at, axis, 0), 0, x.dim(2 + axis)); };
    return Shape{length(0), length(1)};
  };
  const Tensor maxima = stages.reduce(shape, extents, Combiner::Max, [&](const Indices& at, const Indices& over) {
    const auto pixel = [&](int axis) { return clamp(edge(at, axis, 0) + over[axis], 0, x.dim(2 + axis) - 1); };
    const Expr image = checked(cast(DType::Index, widen(call.input(1)({at[0], 0}))), x.dim(0));
    return widen(x({image, at[1], pixel(0), pixel(1)}));
  });
  return stages.compute(shape, [&](const Indices& at) {
    const Shape box = extents(at);
    return cast(x.dtype(), select((box[0] > 0) & (box[1] > 0), maxima(at), 0));
  });
}

}  // namespace

Family roi_pooling_ops() {
  return {
      {"MaxRoiPool", max_roi_pool_op, {kFloat, kFloat}, {"pooled_shape", "spatial_scale"}},
      {"RoiAlign",
       roi_align_op,
       {kFloat, kFloat, untied(kInteger)},
       {"coordinate_transformation_mode", "mode", "output_height", "output_width", "sampling_ratio", "spatial_scale"}},
  };
}

}  // namespace kiln::ops
