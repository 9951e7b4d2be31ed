#pragma once

#include <map>
#include <vector>

#include "compiler/plan/launches.h"

namespace kiln {

// Where the temporaries of a plan lie, in bytes. These are expressions, so they hold for every size of a symbol.
struct Arena {
  std::map<int, Expr> offsets;
  Expr bytes = 0;
};

// Buffers share a slot of the arena when no launch needs both.
Arena plan_arena(const std::vector<PlannedLaunch>& launches, const Dataflow& flow, const Limits& limits,
                 const SizeOracle& holds);

}  // namespace kiln
