#include "compiler/plan/launches.h"

#include "compiler/plan/grouping.h"
#include "compiler/tir/lower.h"

namespace kiln {
namespace {

// For each buffer of a group, the dataflow's buffer that owns its memory.
using Storage = std::map<int, int>;

void add_launches(Group group, Storage storage, const Rules& rules, Dataflow& flow,
                  std::vector<PlannedLaunch>& launches) {
  // A schedule numbers the buffers that it adds within its group alone.
  std::erase_if(storage, [&](const auto& entry) { return !group.buffers.contains(entry.first); });
  Scheduled scheduled = rules.schedule(std::move(group));
  const Buffers& buffers = scheduled.schedule.group().buffers;
  for (const Nest& prelude : scheduled.schedule.preludes()) {
    const int id = flow.buffers.rbegin()->first + 1;
    flow.buffers[id] = buffers.at(prelude.output);
    storage[prelude.output] = id;
    add_launches(make_group({prelude}, buffers, false), storage, rules, flow, launches);
  }

  auto [kernel, arguments] = tir::lower(scheduled.schedule);
  for (int& argument : arguments) argument = storage.at(argument);
  const Digest identity = Digest::of(tir::to_string(kernel));
  const int output = storage.at(scheduled.schedule.group().nests.back().output);
  launches.push_back({std::move(scheduled), std::move(kernel), identity, std::move(arguments), output});
}

}  // namespace

std::vector<PlannedLaunch> plan_launches(std::vector<Group> groups, const Rules& rules, Dataflow& flow) {
  std::vector<PlannedLaunch> launches;
  for (Group& group : groups) {
    Storage storage;
    for (const auto& [id, buffer] : group.buffers) storage[id] = flow.owner(id);
    add_launches(std::move(group), std::move(storage), rules, flow, launches);
  }
  return launches;
}

}  // namespace kiln
