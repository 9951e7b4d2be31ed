#include "vm/constants.h"

#include <algorithm>

#include "vm/error.h"
#include "vm/integer.h"
#include "vm/snapshot.h"

namespace kiln {
namespace {

template <class Visitor>
void for_each_constant(const std::vector<Plan::Site>& sites, const Visitor& visitor) {
  for (const Plan::Site& site : sites) {
    for (const auto [space, index] : site.buffers) {
      if (space == Plan::Argument::Space::Constant) visitor(index);
    }
  }
}

void fill(const Plan::Site& site, const Specialization& from, const int64_t* registers,
          const std::vector<Memory>& constants, Queue& queue) {
  std::vector<std::byte*> buffers;
  for (const Plan::Argument& argument : site.buffers) buffers.push_back(constants[argument.index].get());
  const int64_t tasks = registers[site.tasks];
  queue.reserve(0, registers[from.plan.scratch_bytes]);
  if (tasks <= 0) return;
  std::vector<int64_t> sizes;
  for (const Register size : site.sizes) sizes.push_back(registers[size]);
  queue.launch({from.kernels[site.kernel].get(), buffers, sizes, tasks, site.scaled(site.cost, registers), site.lengths,
                registers});
}

// A weight and its packing are both in memory while it is packed, so the largest go first, before the rest takes room.
// Those that need another to be made keep their order.
std::vector<int> making_order(const Plan& plan, const std::vector<int>& needed_until,
                              const std::vector<Memory>& present) {
  std::vector<std::pair<int64_t, int>> by_priority;
  for (int i = 0; i < needed_until.size(); ++i) {
    if (needed_until[i] < 0) continue;
    bool is_ready = !plan.constants[i].fillers.empty();
    for_each_constant(plan.constants[i].fillers, [&](int source) { is_ready &= source == i || present[source]; });
    by_priority.emplace_back(is_ready ? -plan.constants[i].bytes : 0, i);
  }
  std::ranges::sort(by_priority);
  std::vector<int> order;
  for (const auto& [priority, i] : by_priority) order.push_back(i);
  return order;
}

}  // namespace

std::vector<Memory> ConstantStore::load(const Specialization& specialization, const int64_t* registers,
                                        const Program& program, Device& device) {
  const std::scoped_lock lock(mutex_);
  const Plan& plan = specialization.plan;
  const int count = static_cast<int>(plan.constants.size());
  std::vector<Memory> memory(count);

  // Each constant is needed until the one with this index is made: -1 for never, `count` for always.
  std::vector<int> needed_until(count, -1);
  for_each_constant(plan.sites, [&](int i) { needed_until[i] = count; });
  const int64_t alignment = std::max(kAlignment, device.buffer_alignment());
  int64_t block_bytes = 0;
  for (int i = count - 1; i >= 0; --i) {
    if (needed_until[i] < 0) continue;
    const Plan::Constant& constant = plan.constants[i];
    memory[i] = made_[constant.recipe].lock();
    if (constant.weight >= 0 && device.is_host() && is_aligned(program.weights[constant.weight])) {
      memory[i] = Memory(program.weights[constant.weight].owner, program.weights[constant.weight].data);
    }
    if (memory[i]) needed_until[i] = -1;
    if (needed_until[i] < 0) continue;
    for_each_constant(constant.fillers, [&](int source) { needed_until[source] = std::max(needed_until[source], i); });
    if (needed_until[i] == count) block_bytes += round_up(constant.bytes, alignment);
  }

  const auto done_with = [&](int i) {
    if (const int weight = plan.constants[i].weight; weight >= 0) page_out(program.weights[weight]);
  };

  // What stays goes into one block in the order of use, where a run streams through it on huge pages.
  const Memory block = block_bytes <= device.segment_bytes() ? device.allocate(block_bytes) : nullptr;
  std::byte* unused = block.get();
  const std::vector<int> order = making_order(plan, needed_until, memory);
  for (int i = 0; i < count && block; ++i) {
    if (needed_until[i] != count) continue;
    memory[i] = Memory(block, unused);
    unused += round_up(plan.constants[i].bytes, alignment);
  }

  const std::unique_ptr<Queue> queue = device.make_queue();
  for (const int i : order) {
    const Plan::Constant& constant = plan.constants[i];
    const bool stays = needed_until[i] == count;
    if (!memory[i]) memory[i] = device.allocate(constant.bytes);

    if (constant.weight >= 0) queue->upload(memory[i].get(), program.weights[constant.weight].data, constant.bytes);
    for (const Plan::Site& site : constant.fillers) fill(site, specialization, registers, memory, *queue);
    if (!queue->finish()) fail(Status::OutOfRange, "a constant of the model holds an index that is out of range");

    if (stays) made_[constant.recipe] = memory[i];
    done_with(i);
    for_each_constant(constant.fillers, [&](int source) {
      done_with(source);
      if (needed_until[source] == i) memory[source] = nullptr;
    });
  }
  return memory;
}

}  // namespace kiln
