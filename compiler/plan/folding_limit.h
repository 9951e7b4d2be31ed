#pragma once

#include <vector>

#include "compiler/plan/launches.h"
#include "vm/program.h"

namespace kiln {

// Constants are computed when a plan is loaded, which nothing can cancel. So this refuses a plan whose constants take
// memory or work out of all proportion to the model's weights.
void check_folding(const std::vector<PlannedLaunch>& launches, const Dataflow& flow, const Program& program);

}  // namespace kiln
