#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "vm/model.h"

// Building plans ahead of the runs that need them. The inputs need have no data.
namespace kiln {

// Passes shapes through the regions without running any, asking `plan_for` for the plan of each. Returns false if it
// had to stop: at control flow, or at a region whose shapes depend on contents that are not at hand.
bool walk_shapes(const Program& program, std::span<const Array> inputs,
                 const std::function<Plan(int region, RegionInputs inputs)>& plan_for);

inline bool have_data(std::span<const Array> inputs) {
  return std::ranges::all_of(inputs, [](const Array& input) { return input.data || input.bytes() == 0; });
}

// Builds exact plans, but for the dimensions that the model's ports declare dynamic. Where shapes alone do not tell
// all that a run needs, and every input has data, it runs the model.
void prepare(const std::shared_ptr<Model>& model, std::span<const Array> inputs);

// Refuses inputs that the model cannot take, and axes that cannot vary or whose ranges do not hold the inputs' sizes.
void check_dynamic_axes(const Program& program, std::span<const Array> inputs, std::span<const FreeSize> axes);

// Declares that some axes of the model's inputs vary, and builds the plans for their ranges, tuned for `inputs`.
void prepare_dynamic(const std::shared_ptr<Model>& model, std::span<const Array> inputs, std::vector<FreeSize> axes);

}  // namespace kiln
