#include <bit>

#include "compiler/expr/traverse.h"
#include "compiler/rules/chunks.h"
#include "compiler/rules/cpu/prefetch.h"
#include "compiler/rules/packing.h"
#include "vm/integer.h"

namespace kiln::cpu {

namespace {

// A small operand whose lanes lie apart, such as a list of points, is turned once rather than for every row.
void pack_reused(const Domain& d) {
  constexpr int64_t kLeastReuse = 16;
  if (!d.nest().has_box_reduction()) return;
  for (const Expr& access : buffer_loads(d.nest().term)) {
    const std::optional<int64_t> stride = lane_stride(access, d.buffers(), d.lane_axis(), d.lanes());
    Exprs ignored = d.nest().axes;
    std::erase_if(ignored, [&](const Expr& axis) { return uses(access, axis); });
    const bool is_plain =
        buffer_loads(access).size() == 1 && !d.schedule().group().is_internal(static_cast<int>(access->id));
    if (stride != 0 && stride != 1 && is_plain && points_hint(ignored) >= kLeastReuse &&
        is_worth_copying(access, d.nest(), d.buffers()))
      d.schedule().pack(d.index(), access, d.lane_axis(), d.lanes(), without(d.nest().all_axes(), {d.lane_axis()}));
  }
}

}  // namespace

// The lanes run along the reduction, and are joined at the end of each row.
std::optional<Tiling> row_reduction(Domain& d) {
  if (!contains(d.nest().reduce_axes(), d.lane_axis())) return std::nullopt;

  pack_constants(d.schedule(), d.index(), d.lane_axis(), d.lanes());
  pack_reused(d);
  const Exprs reduce = ordered_reduce_axes(d.nest(), d.buffers());
  const Exprs run = d.nest().has_box_reduction()
                        ? contiguous_run(d.lane_axis(), reduce, d.nest().accesses(), d.buffers())
                        : Exprs{d.lane_axis()};
  const Exprs unrolled = short_axes(d.nest(), d.spatial());
  const Loop row = d.merge(run);

  // Several registers of partial results hide the latency of a cheap term.
  const int64_t term_cost = arithmetic_cost(d.nest().term) + 2;
  const bool is_bound_by_latency = unrolled.empty() && term_cost < 8;
  const auto registers =
      static_cast<int64_t>(std::bit_floor<uint64_t>(std::clamp<int64_t>(row.size / (2 * d.lanes()), 1, 4)));
  const auto [steps, lanes] = d.split(row, d.lanes() * (is_bound_by_latency ? registers : 1));

  prefetch_ahead(d, lanes.size, steps.axis);

  std::vector<Loop> inner = d.loops(without(reduce, run));
  inner.push_back(steps);
  std::vector<Loop> tile = d.loops(unrolled);
  tile.push_back(lanes);
  Tiling tiling{d.loops(without(d.spatial(), unrolled)),
                div_up(d.nest().terms_hint(), d.lanes()) * term_cost * points_hint(unrolled) + 16};
  d.arrange(tiling.outer, inner, tile);
  return tiling;
}

bool are_siblings(const Group& group, const CpuTarget& cpu) {
  constexpr size_t kMostSiblings = 4;
  const Nest& first = group.nests.front();
  if (group.is_chain || group.nests.size() < 2 || group.nests.size() > kMostSiblings) return false;
  return std::ranges::all_of(group.nests, [&](const Nest& nest) {
    if (!nest.reduction || !nest.term->has_load || group.buffers.at(nest.output).is_constant) return false;
    if (limits_of(nest.axes) != limits_of(first.axes) ||
        limits_of(nest.reduce_axes()) != limits_of(first.reduce_axes()))
      return false;
    const Expr input = largest_access(buffer_loads(nest.term), group.buffers);
    const auto is_walked = [&](const Expr& axis) { return uses(input, axis); };
    return std::ranges::all_of(nest.all_axes(), is_walked) &&
           group.buffers.at(static_cast<int>(input->id)).bytes_hint() >= cpu.l2_bytes / 4 &&
           contains(buffer_loads(first.term), substitute(input, pair_up(nest.all_axes(), first.all_axes())));
  });
}

void spread_reduction(Schedule& schedule, int index, const CpuTarget& cpu) {
  constexpr int64_t kChunkTerms = 1 << 16;
  const Nest& nest = schedule.nest(index);
  const int64_t outputs = std::max<int64_t>(nest.outputs_hint(), 1);
  if (!nest.has_box_reduction() || nest.terms_hint() < std::max<int64_t>(4 * kChunkTerms / outputs, 1024)) return;

  const Domain d(schedule, index, cpu);
  const bool lanes_are_spatial = contains(nest.axes, d.lane_axis());
  const int64_t tiles = lanes_are_spatial ? outputs / (8 * d.lanes()) : outputs;
  const std::optional<Contraction> product = match_contraction(nest, d.lane_axis());
  // Rounding errors grow with the number of terms that one accumulator takes.
  constexpr int64_t kLongestRun = 2048;
  const int64_t most_terms = kLongestRun * (lanes_are_spatial ? 1 : d.lanes());
  const bool drifts =
      is_float(nest.term.dtype()) && nest.reduction->combiner == Combiner::Sum && nest.terms_hint() > 2 * most_terms;
  if ((tiles >= 8 && !drifts) || (product && outputs > d.lanes())) return;

  const Exprs reduce = ordered_reduce_axes(d.nest(), d.buffers());
  const auto is_long = [&](const Expr& axis) { return d.loop(axis).size >= 8; };
  const auto axis = std::ranges::find_if(reduce, is_long);
  if (axis == reduce.end()) return;
  // Cut apart, the axes that the lanes run through could no longer be taken as one.
  Exprs run = lanes_are_spatial ? Exprs() : contiguous_run(d.lane_axis(), reduce, nest.accesses(), d.buffers());
  if (!contains(run, *axis)) run = {*axis};
  const int64_t extent = points_hint(run);
  const int64_t chunk_terms = tiles >= 8 ? most_terms : std::min(kChunkTerms / outputs, 2 * most_terms);
  const int64_t chunk =
      std::max<int64_t>(chunk_terms / (nest.terms_hint() / extent), lanes_are_spatial && tiles < 8 ? 64 : 1);
  if (chunk < extent && chunk * (nest.terms_hint() / extent) > 1) {
    reduce_in_chunks(schedule, index, run, static_cast<int64_t>(std::bit_floor<uint64_t>(chunk)),
                     lanes_are_spatial ? d.lane_axis() : Expr());
  }
}

}  // namespace kiln::cpu
