#include "vm/model.h"

#include <algorithm>
#include <chrono>

#include "vm/error.h"
#include "vm/verifier.h"

namespace kiln {

Model::Model(Program program, std::shared_ptr<Device> device, std::shared_ptr<Specializer> specializer)
    : program_(std::move(program)),
      device_(std::move(device)),
      specializer_(std::move(specializer)),
      plans_(program_.regions.size()) {
  verify(program_);
}

std::shared_ptr<const LoadedPlan> Model::plan_for(int region, std::span<const Array* const> inputs) {
  if (auto plan = find(region, inputs)) return plan;

  const std::scoped_lock building(build_mutex_);
  if (auto built_meanwhile = find(region, inputs)) return built_meanwhile;
  auto plan = build(region, inputs);
  const std::scoped_lock lock(plans_mutex_);
  plans_[region].push_back(plan);
  return plan;
}

std::shared_ptr<const LoadedPlan> Model::find(int region, std::span<const Array* const> inputs) {
  const std::scoped_lock lock(plans_mutex_);
  std::vector<int64_t> registers;
  for (const auto& loaded : plans_[region]) {
    registers = loaded->plan.registers;
    if (enter(loaded->plan, inputs, registers.data())) return loaded;
  }
  return nullptr;
}

std::shared_ptr<const LoadedPlan> Model::build(int region, std::span<const Array* const> inputs) {
  const auto start = std::chrono::steady_clock::now();
  Specialization built = specializer_->specialize({.region = region, .inputs = inputs});
  verify(built.plan, program_, region);
  std::vector<Memory> constants = constants_.load(built, program_, *device_);

  stats_.plans_built += 1;
  stats_.kernels_compiled += built.kernels_compiled;
  stats_.cpu_fallback_kernels += std::ranges::count_if(built.kernels, &Kernel::is_fallback);
  stats_.compile_nanoseconds += std::chrono::nanoseconds(std::chrono::steady_clock::now() - start).count();
  return std::make_shared<const LoadedPlan>(std::move(built.plan), std::move(built.kernels), std::move(constants));
}

void walk_shapes(const Program& program, std::span<const Array> inputs,
                 const std::function<Plan(int, std::span<const Array* const>)>& plan_for) {
  check_inputs(program, inputs);
  std::vector<Array> slots(inputs.begin(), inputs.end());
  slots.resize(program.slot_count);

  for (size_t r = 0; r < program.regions.size(); ++r) {
    const Program::Region& region = program.regions[r];
    std::vector<const Array*> arguments;
    for (const auto [slot, decides_shape] : region.inputs) {
      const Array& array = slots[slot];
      if (decides_shape && array.bytes() > 0 && (!array.data || array.on_device)) return;
      arguments.push_back(&array);
    }
    const Plan plan = plan_for(static_cast<int>(r), arguments);
    std::vector<int64_t> registers = plan.registers;
    ensure(enter(plan, arguments, registers.data()), "a plan serves the inputs that it was made for");
    for (size_t i = 0; i < plan.results.size(); ++i)
      describe_result(plan.results[i], registers.data(), slots[region.outputs[i]]);
  }
}

}  // namespace kiln
