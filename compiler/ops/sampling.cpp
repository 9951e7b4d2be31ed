#include "compiler/ops/sampling.h"

#include "compiler/ops/algebra.h"

namespace kiln::ops {
namespace {

// A whole float, folded into an axis whose last position is `last`.
Expr mirrored(const Expr& at, const Expr& last, bool repeats_ends) {
  const Expr period = repeats_ends ? 2 * last + 2 : max(2 * last, 1);
  const Expr phase = at - floor(at / period) * period;
  return min(phase, (repeats_ends ? period - 1 : period) - phase);
}

Tap tap_at(Expr at, const Expr& weight, const Expr& size, Outside outside) {
  const Expr last = cast(at.dtype(), size - 1);
  const Expr is_inside = outside == Outside::Zeros ? (at >= 0) & (at <= last) : boolean(true);
  if (outside == Outside::MirroredAtCenters || outside == Outside::MirroredAtEdges) {
    at = mirrored(at, last, outside == Outside::MirroredAtEdges);
  }
  // Clamping the integer also takes care of NaN.
  const DType integer = size->range.high <= INT32_MAX ? DType::Int32 : DType::Int64;
  return {clamp(cast(DType::Index, cast(integer, at)), 0, size - 1), weight, is_inside};
}

}  // namespace

Expr cubic_weight(const Expr& distance, double a) {
  const Expr& d = distance;
  const Expr near = ((a + 2) * d - (a + 3)) * d * d + 1;
  const Expr far = a * (((d - 5) * d + 8) * d - 4);
  return select(d <= 1, near, select(d < 2, far, 0));
}

Taps taps_around(const Expr& coordinate, const Expr& size, Filter filter, Outside outside) {
  if (filter == Filter::Nearest) return {tap_at(round(coordinate), constant(coordinate.dtype(), 1), size, outside)};

  // An infinite coordinate is merely far outside.
  const Expr finite = clamp(coordinate, -0x1p62, 0x1p62);
  const Expr below = floor(finite);
  const int radius = filter == Filter::Linear ? 1 : 2;
  Taps taps;
  for (int step = 1 - radius; step <= radius; ++step) {
    const Expr distance = abs(finite - below - step);
    const Expr weight = filter == Filter::Linear ? 1 - distance : cubic_weight(distance, -0.75);
    taps.push_back(tap_at(below + step, weight, size, outside));
  }
  return taps;
}

Expr sample(const Tensor& x, const Indices& leading, const std::vector<Taps>& axes, DType dtype, Combiner combiner) {
  if (axes.empty()) return cast(dtype, x(leading));
  Expr total;
  for (const auto& [position, weight, is_inside] : axes.front()) {
    const Expr rest = sample(x, join({leading, {position}}), {axes.begin() + 1, axes.end()}, dtype, combiner);
    const Expr element = select(is_inside, rest, 0);
    const Expr term = axes.front().size() == 1 ? element : element * cast(dtype, weight);
    total = total.defined() ? combine(combiner, total, term) : term;
  }
  return total;
}

}  // namespace kiln::ops
