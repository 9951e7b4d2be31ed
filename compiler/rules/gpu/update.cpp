#include <algorithm>

#include "compiler/expr/traverse.h"
#include "compiler/rules/gpu/domain.h"
#include "compiler/rules/ordered.h"

namespace kiln::gpu {

// A thread for each point of the free axes. Those are often few, so blocks are small and reach more multiprocessors.
bool update(const Domain& d) {
  constexpr int kThreads = 64;
  if (!d.nest().is_update) return false;
  Axes order = ordered_loops(d.s, d.index);
  if (const Exprs free = without(d.spatial(), d.nest().ordered_axes()); !free.empty()) {
    const auto [blocks, threads] = d.s.split(d.merge(free), std::min(kThreads, d.gpu.block_threads));
    d.s.bind(blocks, Binding::Task);
    d.s.bind(threads, Binding::Thread);
    order.insert(order.begin(), {blocks, threads});
  }
  d.s.reorder(order);
  return true;
}

}  // namespace kiln::gpu
