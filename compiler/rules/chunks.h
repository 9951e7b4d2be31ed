#pragma once

#include "compiler/schedule/schedule.h"

namespace kiln {

// Has a prelude reduce each chunk of one reduce axis on its own, over all the other reduce axes too.
inline void reduce_in_chunks(Schedule& schedule, int nest, const Expr& axis, int64_t chunk, const Expr& lanes) {
  Axes factored;
  for (const Expr& var : schedule.nest(nest).reduce_axes()) {
    const Axis loop = schedule.axis_of(nest, var);
    factored.push_back(var == axis ? schedule.split(loop, chunk).second : loop);
  }
  schedule.rfactor(factored, lanes);
}

}  // namespace kiln
