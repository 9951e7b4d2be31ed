#pragma once

#include <span>
#include <vector>

#include "vm/model.h"

namespace kiln {

// The device memory that runs with some shapes take.
struct Needs {
  size_t constant_bytes = 0;   // for all contexts together
  size_t working_bytes = 0;    // for each context
  std::vector<Array> outputs;  // without data
};

// Builds the plans, unless they exist. Refuses a model whose shapes or branches depend on data that is not at hand.
Needs find_needs(Model& model, std::span<const Array> inputs);

// The arena, and the scratch of every thread.
inline int64_t working_bytes(const Device& device, const Plan& plan, const int64_t* registers) {
  return registers[plan.arena_bytes] + registers[plan.scratch_bytes] * device.threads();
}

}  // namespace kiln
