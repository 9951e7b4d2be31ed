#pragma once

#include <optional>
#include <vector>

#include "compiler/graph/regions.h"
#include "compiler/plan/symbols.h"
#include "vm/plan.h"

namespace kiln::aot {

// What legalization alone finds out about a call of a region.
struct Outline {
  // It has only a prologue, whose guards admit the calls that go the same way. If the model refuses the call at hand,
  // those are the calls that it refuses for the same reason.
  Plan plan;
  // For each output that is a few integers or bools that sizes decide, the registers that hold them.
  std::vector<std::optional<std::vector<Register>>> elements;
};

Outline outline(const Graph& graph, const Partition& partition, const Signature& signature, Symbols::Hints hints);

}  // namespace kiln::aot
