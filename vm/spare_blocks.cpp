#include "vm/spare_blocks.h"

#include <algorithm>

namespace kiln {

Memory SpareBlocks::allocate(const Allocator& allocator, size_t bytes) {
  constexpr size_t kVeryLarge = size_t{12} << 20;
  // Under a limit of the host's, what it releases must be free for any context.
  if (bytes < kVeryLarge || allocator.usage().limit < Allocator().usage().limit) return allocator.allocate(bytes);
  Block block = take(bytes);
  if (!block.memory) block = {allocator.allocate(bytes), bytes};
  std::byte* data = block.memory.get();
  return {data, [block = std::move(block), home = weak_from_this()](std::byte*) mutable {
            if (const std::shared_ptr<SpareBlocks> spares = home.lock()) spares->keep(std::move(block));
          }};
}

// If none fits, the sizes have changed, and the spares go before more is asked for.
SpareBlocks::Block SpareBlocks::take(size_t bytes) {
  const std::scoped_lock lock(mutex_);
  const auto fits = [&](const Block& spare) { return spare.bytes >= bytes && spare.bytes <= bytes + bytes / 8; };
  const auto found = std::ranges::find_if(spares_, fits);
  if (found == spares_.end()) {
    spares_.clear();
    return {};
  }
  Block block = std::move(*found);
  spares_.erase(found);
  return block;
}

void SpareBlocks::keep(Block block) {
  const std::scoped_lock lock(mutex_);
  if (spares_.size() < spares_.capacity()) spares_.push_back(std::move(block));
}

}  // namespace kiln
