#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "targets/vulkan/gpu.h"
#include "vm/memory.h"

namespace kiln::vulkan {

// Vulkan buffers have no addresses, so each gets a range of made-up ones. They are no valid host addresses, and no
// range is given out twice: an address names one VkBuffer for the life of the process.
using Address = uint64_t;

inline Address address_of(const std::byte* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

// Cuts allocations out of a few large buffers, as drivers limit their number and are slow to make them. The same
// sequence of requests gets the same addresses again, which lets recordings be replayed. Threads may share a heap.
class Heap : public std::enable_shared_from_this<Heap> {
 public:
  enum class Side : uint8_t { Device, Host };

  struct Place {
    VkBuffer buffer;
    VkDeviceSize offset;
    VkDeviceSize room;  // from there to the end of the buffer
    std::byte* mapped;  // on the host's side
    VkBufferUsageFlags usage;
  };

  explicit Heap(std::shared_ptr<const Gpu> gpu);
  ~Heap();

  // Aligned for any binding. More than Description::allocation_bytes spans several buffers of that size.
  Memory allocate(Side side, size_t bytes);
  // Gives addresses to a renderer's bytes, until the result goes. They are as aligned as the offset is.
  Memory wrap(const LentBuffer& lent);
  // Refuses an address that neither of those gave.
  Place locate(Address address) const;

 private:
  struct Segment;
  struct Block;
  using Blocks = std::map<Address, std::unique_ptr<Block>>;

  Blocks::iterator add_block(Side side, uint64_t bytes);
  void release(Address address, uint64_t bytes);
  void drop_idle_blocks(uint64_t bytes_to_keep);

  std::shared_ptr<const Gpu> gpu_;
  mutable std::mutex mutex_;
  Blocks blocks_;
  std::map<Address, LentBuffer> wrapped_;
};

// Memory that is kept for reuse.
struct Slab {
  Memory memory;
  size_t capacity = 0;
};

}  // namespace kiln::vulkan
