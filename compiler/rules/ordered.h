#pragma once

#include "compiler/schedule/schedule.h"

namespace kiln {

// The ordered loops of an update, with the innermost unrolled if it is only a few writes in turn.
inline Axes ordered_loops(Schedule& schedule, int index) {
  constexpr int64_t kMostTurns = 4;
  const Nest& nest = schedule.nest(index);
  Axes loops;
  for (const Expr& axis : nest.ordered_axes()) loops.push_back(schedule.axis_of(index, axis));
  if (loops.empty()) return loops;
  const Expr& turns = nest.ordered_extents.back();
  if (turns.is_const() && nest.axes.back()->limit->range.high <= kMostTurns)
    schedule.bind(loops.back(), Binding::Unrolled);
  return loops;
}

}  // namespace kiln
