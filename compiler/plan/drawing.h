#pragma once

#include <string>
#include <vector>

#include "compiler/graph/regions.h"
#include "compiler/plan/launches.h"
#include "vm/plan.h"

namespace kiln {

// A plan in Graphviz's language: a box for each launch, and an arrow for each buffer that one passes to another.
std::string draw_plan(const Graph& graph, const Region& region, const Plan& plan,
                      const std::vector<PlannedLaunch>& launches, const Dataflow& flow);

}  // namespace kiln
