#pragma once

#include "compiler/expr/traverse.h"
#include "compiler/schedule/schedule.h"

namespace kiln {

// Has a prelude reduce each chunk of some reduce axes, taken as one, on its own and over all the other reduce axes too.
inline void reduce_in_chunks(Schedule& schedule, int nest, const Exprs& run, int64_t chunk, const Expr& lanes) {
  Axis merged = schedule.axis_of(nest, run.front());
  for (const Expr& var : std::span(run).subspan(1)) merged = schedule.merge(merged, schedule.axis_of(nest, var));
  Axes factored{schedule.split(merged, chunk).second};
  for (const Expr& var : without(schedule.nest(nest).reduce_axes(), run))
    factored.push_back(schedule.axis_of(nest, var));
  schedule.rfactor(factored, lanes);
}

}  // namespace kiln
