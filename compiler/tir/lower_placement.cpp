// What a schedule placed at a loop: prefetches, staged tiles and producers.
#include <algorithm>

#include "compiler/schedule/boxes.h"
#include "compiler/tir/nest_lowering.h"

namespace kiln::tir {

std::vector<int> NestLowering::producers_at(int id) const {
  std::vector<int> producers;
  for (int n = 0; n < index_; ++n) {
    if (schedule_.loops(n).computed_at == Axis{index_, id}) producers.push_back(n);
  }
  return producers;
}

Block NestLowering::attachments(int id, Pending pending, const Point& at) {
  Block block = stage_once(id, pending, at);
  for (const Loops::Prefetch& request : loops_.prefetches) {
    if (request.at != id) continue;
    Substitution at_start;
    for (const int inner : pending) at_start[variables_[inner]] = 0;
    append(block, prefetch(table_.buffer_of(request.buffer), substitute(evaluate(request.address, at), at_start)));
  }

  const std::vector<int> producers = producers_at(id);
  if (producers.empty()) return block;
  const bool is_shared = loops_.is_for_gpu();
  // The boxes of the last iteration must have been read.
  if (is_shared && repeats(pending, at)) append(block, barrier());
  for (const auto& [producer, box] : infer_boxes(schedule_.group(), index_, moves(pending, at), producers)) {
    table_.place_box(schedule_.nest(producer).output, box.dimensions, is_shared ? Scope::Shared : Scope::Scratch);
    append(block, NestLowering(schedule_, producer, box.axes, {}, thread_, table_).lower());
    if (is_shared) append(block, barrier());
  }
  return block;
}

// The interval over which the pending loops move each spatial axis.
std::vector<Interval> NestLowering::moves(Pending pending, const Point& at) const {
  const Motion motion = [&](const Expr& var) -> std::optional<Interval> {
    const auto id = std::ranges::find(pending, var, [&](int other) { return variables_[other]; });
    return id == pending.end() ? std::nullopt : std::optional(Interval{0, at.extents[*id] - 1});
  };
  std::vector<Interval> intervals;
  for (int a = 0; a < nest_.axes.size(); ++a) {
    const Interval window{windows_[a].start, windows_[a].start + windows_[a].extent - 1};
    Interval interval = interval_of(at.axes.at(nest_.axes[a]), motion).value_or(window);
    std::vector<int> moving = loops_under(loops_, a);
    std::erase_if(moving, [&](int id) { return !motion(variables_[id]); });
    const auto may_stop_it = [&](const Guard& guard) { return !guard.is_reduce && uses_any(guard.slack, moving); };
    if (std::ranges::any_of(at.guards, may_stop_it)) interval.high = min(interval.high, window.high);
    intervals.push_back(interval);
  }
  return intervals;
}

}  // namespace kiln::tir
