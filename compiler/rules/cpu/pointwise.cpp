#include "compiler/expr/traverse.h"
#include "compiler/rules/cpu/domain.h"

namespace kiln::cpu {
namespace {

// Where some access strides across the lanes, the axis along which it is contiguous.
Expr transposed_axis(const Domain& d, const Exprs& others) {
  for (const Expr& access : d.accesses()) {
    const std::optional<int64_t> stride = lane_stride(access, d.buffers(), d.lane_axis(), d.lanes());
    if (stride >= 0 && stride < d.lanes()) continue;
    for (const Expr& axis : others) {
      if (lane_stride(access, d.buffers(), axis, d.lanes()) == 1) return axis;
    }
  }
  return {};
}

}  // namespace

std::optional<Tiling> pointwise(Domain& d) {
  if (d.nest().reduction) return std::nullopt;
  if (!d.lane_axis().defined()) return Tiling{};

  d.pack_constants(d.lanes());
  const Exprs run = d.lane_run();
  const Exprs unrolled = d.short_axes(run);
  const Exprs others = without(without(d.spatial(), run), unrolled);
  const auto [vectors, lanes] = d.split(d.merge(run), d.lanes());

  Tiling tiling{d.loops(others), (arithmetic_cost(d.nest().value) + 2) * points_hint(unrolled)};
  tiling.outer.push_back(vectors);
  // A transpose goes by squares, so that it uses the whole of each cache line while it has it.
  if (const Expr across = transposed_axis(d, others); across.defined()) {
    const auto [squares, within] = d.split(d.loop(across), d.lanes());
    tiling.outer[std::ranges::find(others, across) - others.begin()] = squares;
    tiling.outer.push_back(within);
    tiling.tile_cost += d.lanes();
  }
  std::vector<Loop> tile = d.loops(unrolled);
  tile.push_back(lanes);
  d.arrange(tiling.outer, {}, tile);
  return tiling;
}

}  // namespace kiln::cpu
