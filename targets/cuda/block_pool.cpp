#include "targets/cuda/block_pool.h"

#include <algorithm>
#include <bit>

#include "vm/error.h"
#include "vm/integer.h"

namespace kiln::cuda {
namespace {

constexpr size_t kMostIdleBlocks = 1024;

// Wastes at most an eighth, and lets a tensor that grows from run to run find its earlier blocks.
size_t size_class(size_t bytes) {
  constexpr size_t kLargestStep = size_t{2} << 20;
  return round_up(std::max<size_t>(bytes, 1), std::clamp(std::bit_floor(bytes) / 8, kAlignment, kLargestStep));
}

}  // namespace

BlockPool::BlockPool(std::shared_ptr<const Gpu> gpu, Side side, size_t most_idle_bytes)
    : gpu_(std::move(gpu)), side_(side), most_idle_bytes_(most_idle_bytes) {
  idle_.reserve(kMostIdleBlocks + 1);  // so that giving back cannot fail
}

BlockPool::~BlockPool() { trim(0, 0); }

Memory BlockPool::allocate(size_t bytes) {
  const size_t size = size_class(bytes);
  std::byte* data = take_idle(size);
  if (!data) data = ask_driver(size);
  return {data, [pool = shared_from_this(), size](std::byte* released) { pool->give_back({released, size}); }};
}

std::byte* BlockPool::take_idle(size_t bytes) {
  const std::scoped_lock lock(mutex_);
  // The latest first: a loop then sees the same few addresses, and replays its graphs as they are.
  const auto found = std::ranges::find(idle_.rbegin(), idle_.rend(), bytes, &Block::bytes);
  if (found == idle_.rend()) return nullptr;
  std::byte* data = found->data;
  idle_.erase(std::prev(found.base()));
  idle_bytes_ -= bytes;
  return data;
}

std::byte* BlockPool::ask_driver(size_t bytes) {
  const Driver& cu = driver();
  const Gpu::Current current(*gpu_);
  const bool on_device = side_ == Side::Device;
  Address address = 0;
  void* pinned = nullptr;
  const auto attempt = [&] {
    return on_device ? cu.allocate.unchecked(&address, bytes)
                     : cu.pinned_allocate.unchecked(&pinned, bytes, kMapToDevice);
  };

  Result result = attempt();
  if (result == kOutOfMemory) {
    const std::scoped_lock lock(mutex_);
    trim(0, 0);
    result = attempt();
  }
  if (result != kSuccess) {
    report_failure(on_device ? cu.allocate.symbol : cu.pinned_allocate.symbol, result,
                   fmt::format("cannot allocate {} bytes", bytes));
  }
  return on_device ? std::bit_cast<std::byte*>(address) : static_cast<std::byte*>(pinned);
}

void BlockPool::give_back(Block block) noexcept {
  const std::scoped_lock lock(mutex_);
  // A block that is too large to keep goes first in line, so that it does not push out all the others.
  idle_.insert(block.bytes > most_idle_bytes_ ? idle_.begin() : idle_.end(), block);
  idle_bytes_ += block.bytes;
  trim(most_idle_bytes_, kMostIdleBlocks);
}

void BlockPool::trim(size_t bytes, size_t blocks) noexcept {
  while (idle_bytes_ > bytes || idle_.size() > blocks) {
    const Block oldest = idle_.front();
    idle_.erase(idle_.begin());
    idle_bytes_ -= oldest.bytes;
    if (side_ == Side::Device) {
      gpu_->clean_up(driver().free, address_of(oldest.data));
    } else {
      gpu_->clean_up(driver().pinned_free, static_cast<void*>(oldest.data));
    }
  }
}

}  // namespace kiln::cuda
