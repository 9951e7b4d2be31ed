#include "vm/prepare.h"

#include <algorithm>
#include <map>
#include <set>

#include "vm/context.h"
#include "vm/error.h"

namespace kiln {
namespace {

bool walk(Model& model, std::span<const Array> inputs, bool exact) {
  return walk_shapes(model.program(), inputs,
                     [&](int region, RegionInputs arrays) { return model.plan_for(region, arrays, exact)->plan; });
}

void walk_or_run(const std::shared_ptr<Model>& model, std::span<const Array> inputs, bool exact) {
  if (walk(*model, inputs, exact) || !have_data(inputs)) return;
  Context context(model);
  for (size_t i = 0; i < inputs.size(); ++i) context.input(i) = inputs[i];
  context.run({});
}

// Axes that vary together: those with one name, and nameless ones that are declared alike.
std::map<std::string, std::vector<FreeSize>> linked_axes(const Program& program, const std::vector<FreeSize>& axes) {
  std::map<std::string, std::vector<FreeSize>> groups;
  for (const FreeSize& axis : axes) {
    const auto& shape = program.inputs[axis.input].shape;
    const std::string name = shape ? (*shape)[axis.index].name : "";
    groups[fmt::format("{} {} {} {}", axis.least, axis.most, axis.typical, name)].push_back(axis);
  }
  return groups;
}

// The plan for the typical sizes may not reach the ends of their ranges, and never serves a size of 1.
void prepare_corners(Model& model, std::span<const Array> typical, const std::vector<FreeSize>& axes) {
  // Up to this many groups, every combination of ends is tried. With more, one group moves at a time.
  constexpr size_t kMostCombined = 3;
  const auto groups = linked_axes(model.program(), axes);
  std::vector<std::vector<Array>> corners{{typical.begin(), typical.end()}};
  for (const auto& [name, group] : groups) {
    const FreeSize& range = group.front();
    std::set<int64_t> ends{std::max<int64_t>(range.least, 1), std::clamp<int64_t>(2, range.least, range.most)};
    if (range.most < kMaxTensorBytes) ends.insert(range.most);
    for (size_t c = 0, count = groups.size() <= kMostCombined ? corners.size() : 1; c < count; ++c) {
      for (const int64_t end : ends) {
        corners.push_back(corners[c]);
        for (const FreeSize& axis : group) {
          corners.back()[axis.input].dims[axis.index] = end;
          corners.back()[axis.input].data = nullptr;
        }
      }
    }
  }
  for (const std::vector<Array>& corner : corners) {
    try {
      walk(model, corner, false);
    } catch (const Error& error) {
      // Sizes that are tied to each other make some corners impossible, and a run would refuse those too.
      if (error.status() != Status::InvalidArgument) throw;
    }
  }
}

std::vector<FreeSize> axes_declared_by_ports(const Program& program, std::span<const Array> inputs) {
  std::vector<FreeSize> axes = dynamic_axes(program);
  for (FreeSize& axis : axes) axis.typical = inputs[axis.input].dims[axis.index];
  return axes;
}

void check_range(const Port& port, const Array& input, const FreeSize& axis) {
  const auto refuse = [&](const std::string& problem) {
    fail(Status::InvalidArgument, "axis {} of input \"{}\" cannot be dynamic: {}", axis.index, port.name, problem);
  };
  if (axis.index < 0 || axis.index >= input.rank) refuse(fmt::format("the input has {} axes", input.rank));
  if (port.shape && (*port.shape)[axis.index].size >= 0) refuse("the model fixes its size");
  const int64_t size = input.dims[axis.index];
  if (axis.least < 0 || size < axis.least || size > axis.most)
    refuse(fmt::format("{} to {} is no range of sizes that holds {}", axis.least, axis.most, size));
}

}  // namespace

bool walk_shapes(const Program& program, std::span<const Array> inputs,
                 const std::function<Plan(int, RegionInputs)>& plan_for) {
  check_inputs(program, inputs);
  std::vector<Array> slots(inputs.begin(), inputs.end());
  slots.resize(program.slot_count);

  for (const Instruction& instruction : program.code) {
    if (instruction.opcode != Opcode::CallRegion) return false;
    const Program::Region& region = program.regions[instruction.a];
    for (const Program::Region::Key& key : region.keys) slots[key.slot] = key.describe();
    std::vector<const Array*> arguments;
    for (const auto [slot, decides_shape] : region.inputs) {
      const Array& array = slots[slot];
      if (decides_shape && array.bytes() > 0 && (!array.data || array.on_device)) return false;
      arguments.push_back(&array);
    }
    const Plan plan = plan_for(instruction.a, arguments);
    const std::vector<int64_t> registers = registers_for(plan, arguments);
    for (size_t i = 0; i < plan.results.size(); ++i)
      describe_result(plan.results[i], registers.data(), slots[region.outputs[i]]);
  }
  return true;
}

void prepare(const std::shared_ptr<Model>& model, std::span<const Array> inputs) {
  walk_or_run(model, inputs, true);
  prepare_corners(*model, inputs, axes_declared_by_ports(model->program(), inputs));
}

void check_dynamic_axes(const Program& program, std::span<const Array> inputs, std::span<const FreeSize> axes) {
  check_inputs(program, inputs);
  for (const FreeSize& axis : axes) {
    if (axis.input < 0 || axis.input >= inputs.size())
      fail(Status::InvalidArgument, "there is no input {}: the model has {}", axis.input, inputs.size());
    check_range(program.inputs[axis.input], inputs[axis.input], axis);
  }
}

void prepare_dynamic(const std::shared_ptr<Model>& model, std::span<const Array> inputs, std::vector<FreeSize> axes) {
  const Program& program = model->program();
  check_dynamic_axes(program, inputs, axes);
  for (FreeSize& axis : axes) axis.typical = inputs[axis.input].dims[axis.index];
  for (int region = 0; region < program.regions.size(); ++region) {
    for (const FreeSize& size : within_region(program.regions[region], axes)) model->plans(region).declare(size);
  }
  walk_or_run(model, inputs, false);
  std::ranges::copy(axes_declared_by_ports(program, inputs), std::back_inserter(axes));
  prepare_corners(*model, inputs, axes);
}

}  // namespace kiln
