#pragma once

#include <mutex>
#include <vector>

#include "vm/memory.h"

namespace kiln {

// Heaps hand a very large block straight back to the system, and faulting in a new one takes longer than most kernels
// take to fill it. So a context keeps those of its outputs that the host has released, for its next run.
class SpareBlocks : public std::enable_shared_from_this<SpareBlocks> {
 public:
  explicit SpareBlocks(size_t most) { spares_.reserve(most); }

  // The memory may outlive this, and any thread may release it.
  Memory allocate(const Allocator& allocator, size_t bytes);

 private:
  struct Block {
    Memory memory;
    size_t bytes = 0;
  };

  Block take(size_t bytes);
  void keep(Block block);

  std::mutex mutex_;
  std::vector<Block> spares_;
};

}  // namespace kiln
