#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "targets/cuda/gpu.h"
#include "vm/memory.h"

namespace kiln::cuda {

// Keeps released memory for the next request of a like size, because the driver takes longer to allocate or free than
// a small model takes to run, and waits for the whole GPU when it frees. Threads may share a pool.
class BlockPool : public std::enable_shared_from_this<BlockPool> {
 public:
  enum class Side { Device, PinnedHost };

  BlockPool(std::shared_ptr<const Gpu> gpu, Side side, size_t most_idle_bytes);
  ~BlockPool();

  // The memory keeps the pool alive.
  Memory allocate(size_t bytes);

 private:
  struct Block {
    std::byte* data;
    size_t bytes;
  };

  std::byte* take_idle(size_t bytes);
  std::byte* ask_driver(size_t bytes);
  void give_back(Block block) noexcept;
  void trim(size_t bytes, size_t blocks) noexcept;

  std::shared_ptr<const Gpu> gpu_;
  Side side_;
  size_t most_idle_bytes_;

  std::mutex mutex_;
  std::vector<Block> idle_;  // the latest last
  size_t idle_bytes_ = 0;
};

}  // namespace kiln::cuda
