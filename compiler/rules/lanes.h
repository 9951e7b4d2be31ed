#pragma once

#include "compiler/schedule/nest.h"

namespace kiln {

// The axis to spread over `lanes` lanes that gives the least estimated work, or an undefined Expr if there is no axis.
// The estimate weighs idle lanes, strided and scattered accesses, packing, and joining the lanes of a reduction.
Expr cheapest_lane_axis(const Nest& nest, const Buffers& buffers, int64_t lanes);

}  // namespace kiln
