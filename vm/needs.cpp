#include "vm/needs.h"

#include <algorithm>
#include <unordered_set>

#include "vm/error.h"
#include "vm/integer.h"
#include "vm/prepare.h"

namespace kiln {

Needs find_needs(Model& model, std::span<const Array> inputs) {
  const Program& program = model.program();
  Needs needs{.outputs = std::vector<Array>(program.outputs.size())};
  std::unordered_set<Digest> counted;
  int64_t largest_arena = 0;
  const bool is_whole = walk_shapes(program, inputs, [&](int region, RegionInputs arrays) {
    const PlanCache::Handle loaded = model.plan_for(region, arrays);
    const Plan& plan = loaded->plan;
    const std::vector<int64_t> registers = registers_for(plan, arrays);
    largest_arena = std::max(largest_arena, working_bytes(model.device(), plan, registers.data()));
    for (size_t i = 0; i < plan.constants.size(); ++i) {
      if (!loaded->constants[i] || !counted.insert(plan.constants[i].recipe).second) continue;
      needs.constant_bytes += round_up(plan.constants[i].bytes, kAlignment);
    }
    for (size_t i = 0; i < plan.results.size(); ++i) {
      const size_t output = program.regions[region].outputs[i] - program.output_slot(0);
      Array between_regions;
      Array& result = output < needs.outputs.size() ? needs.outputs[output] : between_regions;
      describe_result(plan.results[i], registers.data(), result);
      if (output >= needs.outputs.size()) needs.working_bytes += result.bytes();
    }
    return plan;
  });
  if (!is_whole) {
    fail(Status::Unsupported, "this model's shapes or branches depend on data, so only a run shows what it needs");
  }
  needs.working_bytes += largest_arena;
  return needs;
}

}  // namespace kiln
