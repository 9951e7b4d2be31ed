#include "compiler/expr/traverse.h"
#include "compiler/rules/cpu/domain.h"
#include "compiler/rules/packing.h"

namespace kiln::cpu {

std::optional<Tiling> pointwise(Domain& d) {
  if (d.nest().reduction) return std::nullopt;
  if (!d.lane_axis().defined()) return Tiling{};

  pack_constants(d.schedule(), d.index(), d.lane_axis(), d.lanes());
  const Exprs run = d.lane_run();
  Exprs others = without(d.spatial(), run);
  const auto [vectors, lanes] = d.split(d.merge(run), d.lanes());

  // The tile is a block of cases, or else the axes that are very short.
  std::vector<Loop> tile;
  for (const Expr& axis : others) {
    const int64_t grain = grain_of(d.nest(), axis);
    if (grain == 1) continue;
    const auto [blocks, cases] = d.split(d.loop(axis), grain);
    d.narrow(axis, blocks);
    tile.push_back(cases);
  }
  const Exprs unrolled = tile.empty() ? short_axes(d.nest(), others) : Exprs();
  std::ranges::copy(d.loops(unrolled), std::back_inserter(tile));
  others = without(others, unrolled);

  Tiling tiling{d.loops(others), (arithmetic_cost(d.nest().value) + 2) * points_hint(unrolled)};
  tiling.outer.push_back(vectors);
  // A transpose goes by squares, so that it uses the whole of each cache line while it has it.
  if (const Expr across = find_transpose(d.nest().accesses(), d.buffers(), d.lane_axis(), others).across;
      across.defined()) {
    const auto [squares, within] = d.split(d.loop(across), d.lanes());
    tiling.outer[std::ranges::find(others, across) - others.begin()] = squares;
    tiling.outer.push_back(within);
    tiling.tile_cost += d.lanes();
  }

  tile.push_back(lanes);
  d.arrange(tiling.outer, {}, tile);
  return tiling;
}

}  // namespace kiln::cpu
