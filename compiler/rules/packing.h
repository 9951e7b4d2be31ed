#pragma once

#include "compiler/schedule/schedule.h"

namespace kiln {

// Has each constant that is not contiguous along `lanes` laid out so that it is, in panels of `width`.
void pack_constants(Schedule& schedule, int nest, const Expr& lanes, int64_t width);

}  // namespace kiln
