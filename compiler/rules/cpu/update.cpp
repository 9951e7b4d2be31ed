// An update has tasks over its free axes. One of those also goes inside the ordered loops, where it fills lanes or
// at least gives the processor independent chains of loads and stores to overlap.
#include <algorithm>

#include "compiler/expr/traverse.h"
#include "compiler/rules/cpu/domain.h"
#include "compiler/rules/ordered.h"

namespace kiln::cpu {
namespace {

constexpr int64_t kVectorsInRow = 128;
constexpr int64_t kChains = 4;
// From this cost on, arithmetic in lanes is worth gathering its operands.
constexpr int64_t kCostly = 16;

// The free axes along which the ordered loops are the same.
Exprs uniform_axes(const Domain& d) {
  Exprs axes = without(d.spatial(), d.nest().ordered_axes());
  for (const Expr& extent : d.nest().ordered_extents)
    std::erase_if(axes, [&](const Expr& axis) { return uses(extent, axis); });
  return axes;
}

int64_t contiguous_accesses(const Domain& d, const Expr& axis) {
  return std::ranges::count_if(
      d.nest().accesses(), [&](const Expr& access) { return lane_stride(access, d.buffers(), axis, d.lanes()) == 1; });
}

}  // namespace

std::optional<Tiling> update(Domain& d) {
  const Nest& nest = d.nest();
  if (!nest.is_update) return std::nullopt;

  const int64_t cost = arithmetic_cost(nest.value);
  const Exprs free = without(d.spatial(), nest.ordered_axes());
  Tiling tiling{d.loops(free), std::min<int64_t>(points_hint(nest.ordered_axes()), INT32_MAX) * (cost + 4)};
  std::vector<Loop> within;
  for (const Axis& axis : ordered_loops(d.schedule(), d.index())) within.push_back({axis});

  if (const Exprs uniform = uniform_axes(d); !uniform.empty()) {
    const Expr axis = std::ranges::max(
        uniform, {}, [&](const Expr& each) { return std::pair(contiguous_accesses(d, each), hint(each->limit)); });
    const bool is_dense = contiguous_accesses(d, axis) > 0;
    const bool has_lanes = is_dense || cost >= kCostly;
    const Exprs run = contiguous_run(axis, uniform, nest.accesses(), d.buffers());
    const auto [tiles, tile] = d.split(d.merge(run), has_lanes ? d.lanes() : kChains);
    d.schedule().bind(tile.axis, has_lanes ? Binding::Vector : Binding::Unrolled);

    const auto [rows, row] = d.split(tiles, is_dense ? kVectorsInRow : 1);
    tiling.outer = d.loops(without(free, run));
    tiling.outer.push_back(rows);
    tiling.tile_cost *= row.size;
    within.insert(within.end(), {row, tile});
  }
  d.arrange(tiling.outer, within, {});
  return tiling;
}

}  // namespace kiln::cpu
