#pragma once

#include <vector>

#include "compiler/graph/graph.h"
#include "compiler/plan/arena.h"
#include "compiler/plan/legalize.h"
#include "vm/plan.h"

namespace kiln {

struct Emitted {
  Plan plan;
  std::vector<size_t> kernels;  // for each of the plan's kernels, the first launch that has it
};

// Writes the plan: guards and sizes, the recipe of each constant, and a launch for every other kernel.
Emitted emit_plan(const Graph& graph, std::vector<Plan::Parameter> parameters, const Boundary& boundary,
                  const Exprs& guards, const Dataflow& flow, const std::vector<PlannedLaunch>& launches,
                  const Arena& arena);

}  // namespace kiln
