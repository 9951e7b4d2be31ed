#include "targets/cuda/graph_cache.h"

#include <algorithm>

namespace kiln::cuda {
namespace {

// Fewer launches than this reach the GPU sooner one by one.
constexpr size_t kWorthGraph = 3;
constexpr size_t kMostSequences = 64;
// A caller that holds the last results while it asks for the next ones goes round a few sets of addresses.
constexpr size_t kMostVariants = 4;

template <class Item>
Item& move_to_front(std::list<Item>& list, typename std::list<Item>::iterator item) {
  list.splice(list.begin(), list, item);
  return list.front();
}

}  // namespace

GraphCache::Variant::Variant(const std::shared_ptr<const Gpu>& gpu, LaunchList& launches)
    : held(launches), nodes(launches.size()), graph(gpu), executable(gpu) {
  const Driver& cu = driver();
  cu.graph_create(graph.receive(), 0);
  for (size_t i = 0; i < nodes.size(); ++i) {
    const KernelNode node = launches.node(i);
    cu.graph_add(&nodes[i], graph.get(), i > 0 ? &nodes[i - 1] : nullptr, i > 0 ? 1 : 0, &node);
  }
  cu.executable_create(executable.receive(), graph.get(), 0);
}

void GraphCache::Variant::update(LaunchList& launches) {
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (launches.same_arguments(held, i)) continue;
    const KernelNode node = launches.node(i);
    driver().executable_update(executable.get(), nodes[i], &node);
  }
  held = launches;
}

void GraphCache::submit(LaunchList& launches, StreamHandle stream) {
  if (Sequence* sequence = launches.size() >= kWorthGraph ? find_or_note(launches) : nullptr) {
    driver().executable_launch(variant_for(*sequence, launches).executable.get(), stream);
  } else {
    for (size_t i = 0; i < launches.size(); ++i) launch_node(launches.node(i), stream);
  }
}

GraphCache::Sequence* GraphCache::find_or_note(const LaunchList& launches) {
  const auto found = std::ranges::find(sequences_, launches.kernels(), &Sequence::kernels);
  if (found != sequences_.end()) return &move_to_front(sequences_, found);
  sequences_.push_front({.kernels = launches.kernels()});
  if (sequences_.size() > kMostSequences) sequences_.pop_back();
  return nullptr;
}

GraphCache::Variant& GraphCache::variant_for(Sequence& sequence, LaunchList& launches) {
  std::list<Variant>& variants = sequence.variants;
  const auto found = std::ranges::find_if(variants, [&](const Variant& v) { return launches.same_arguments(v.held); });
  if (found != variants.end()) return move_to_front(variants, found);

  if (variants.size() < kMostVariants) {
    for (size_t i = sequence.owners.size(); i < sequence.kernels.size(); ++i) {
      sequence.owners.push_back(sequence.kernels[i]->shared_from_this());
    }
    return variants.emplace_front(gpu_, launches);
  }

  // It is out of the cache meanwhile, so that a failure leaves no half-updated graph behind.
  std::list<Variant> oldest;
  oldest.splice(oldest.begin(), variants, std::prev(variants.end()));
  oldest.front().update(launches);
  variants.splice(variants.begin(), oldest);
  return variants.front();
}

}  // namespace kiln::cuda
