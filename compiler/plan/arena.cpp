#include "compiler/plan/arena.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "compiler/expr/traverse.h"

namespace kiln {
namespace {

// The first and last launch that touch a buffer.
struct Lifetime {
  size_t first;
  size_t last;
};

std::map<int, Lifetime> find_lifetimes(const std::vector<PlannedLaunch>& launches, const Dataflow& flow) {
  std::unordered_map<Expr, size_t> loop_ends;
  for (size_t l = 0; l < launches.size(); ++l) {
    if (const Expr& step = launches[l].last_nest().step; step.defined()) loop_ends[step] = l;
  }
  std::map<int, Lifetime> lifetimes;
  for (size_t l = 0; l < launches.size(); ++l) {
    // What a recurrence touches must last through its later steps.
    const Expr& step = launches[l].last_nest().step;
    const size_t until = step.defined() ? loop_ends.at(step) : l;
    for (const int buffer : launches[l].storage) {
      if (flow.homes.contains(buffer) || flow.buffers.at(buffer).is_constant) continue;
      lifetimes.try_emplace(buffer, l, l).first->second.last = until;
    }
  }
  return lifetimes;
}

struct Slot {
  Expr bytes = 0;
  std::unordered_set<Expr> sizes;  // each joins `bytes` once, or symbolic ones would nest as deep as the graph is long
  size_t busy_until = 0;
  std::vector<int> tenants;
};

// The free slot that is just large enough, or else the one that has to grow least.
Slot& choose_slot(std::vector<Slot>& slots, size_t from, int64_t bytes) {
  Slot* best = nullptr;
  const auto misfit = [&](const Slot& slot) {
    return std::pair(hint(slot.bytes) < bytes, std::abs(hint(slot.bytes) - bytes));
  };
  for (Slot& slot : slots) {
    if (slot.busy_until < from && (!best || misfit(slot) < misfit(*best))) best = &slot;
  }
  return best ? *best : slots.emplace_back();
}

}  // namespace

Arena plan_arena(const std::vector<PlannedLaunch>& launches, const Dataflow& flow, const Limits& limits,
                 const SizeOracle& holds) {
  const std::map<int, Lifetime> lifetimes = find_lifetimes(launches, flow);
  std::vector<std::pair<int, Lifetime>> by_birth(lifetimes.begin(), lifetimes.end());
  std::ranges::stable_sort(by_birth, {}, [](const auto& entry) { return entry.second.first; });

  std::vector<Slot> slots;
  for (const auto& [id, lifetime] : by_birth) {
    const Expr bytes = ceil_div(bytes_of(flow.buffers.at(id)), limits.alignment) * limits.alignment;
    Slot& slot = choose_slot(slots, lifetime.first, hint(bytes));
    if (slot.sizes.insert(bytes).second) slot.bytes = max(slot.bytes, bytes);
    slot.busy_until = lifetime.last;
    slot.tenants.push_back(id);
  }

  Arena arena;
  const int64_t segment = limits.segment_bytes;
  Expr total = 0;
  for (const Slot& slot : slots) total = total + slot.bytes;
  const bool is_segmented = !holds(total <= segment);
  for (const Slot& slot : slots) {
    if (is_segmented && !holds(arena.bytes % segment + slot.bytes <= segment)) {
      arena.bytes = ceil_div(arena.bytes, segment) * segment;
    }
    for (const int id : slot.tenants) arena.offsets[id] = arena.bytes;
    arena.bytes = arena.bytes + slot.bytes;
  }
  return arena;
}

}  // namespace kiln
