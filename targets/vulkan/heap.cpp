#include "targets/vulkan/heap.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <deque>
#include <optional>
#include <span>

#include "vm/error.h"
#include "vm/integer.h"

namespace kiln::vulkan {
namespace {

constexpr uint64_t kGranule = 256;  // the strictest alignment that a device may ask of a binding
constexpr uint64_t kSmallestBlock = 8 << 20;
constexpr VkBufferUsageFlags kUsage =
    VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;

// Allocating takes milliseconds, so empty blocks are kept up to a share of the device's memory.
uint64_t most_idle_bytes(const Adapter& adapter) {
  uint64_t largest = 0;
  for (const VkMemoryHeap& heap : std::span(adapter.memory.memoryHeaps, adapter.memory.memoryHeapCount))
    largest = std::max(largest, heap.size);
  return largest / 32;
}

Address reserve_addresses(uint64_t bytes) {
  static std::atomic<Address> next = Address{1} << 62;
  return next.fetch_add(round_up(bytes, kGranule) + kGranule);
}

// NOLINTNEXTLINE(performance-no-int-to-ptr): the pointer is never followed.
std::byte* pointer_to(Address address) { return reinterpret_cast<std::byte*>(address); }

// The last entry that starts at or before an address, or null.
template <class Map>
const typename Map::value_type* entry_up_to(const Map& map, Address address) {
  const auto after = map.upper_bound(address);
  return after == map.begin() ? nullptr : &*std::prev(after);
}

// Vulkan lists memory types from fastest to slowest, and promises one with the last of each side's wishes.
uint32_t choose_memory_type(const Adapter& adapter, Heap::Side side, uint32_t allowed) {
  constexpr VkMemoryPropertyFlags kMappable =
      VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
  constexpr VkMemoryPropertyFlags kWishes[2][2] = {{VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, 0},
                                                   {kMappable | VK_MEMORY_PROPERTY_HOST_CACHED_BIT, kMappable}};
  for (const VkMemoryPropertyFlags wish : kWishes[static_cast<int>(side)]) {
    for (uint32_t type = 0; type < adapter.memory.memoryTypeCount; ++type) {
      if ((allowed >> type & 1) != 0 && (adapter.memory.memoryTypes[type].propertyFlags & wish) == wish) return type;
    }
  }
  fail(Status::DeviceError, "the Vulkan device has no memory for storage buffers");
}

}  // namespace

// One buffer with memory of its own.
struct Heap::Segment {
  Segment(const Gpu& gpu, Side side, uint64_t size, uint64_t block_bytes)
      : bytes(size),
        memory(gpu, gpu.vk.vkFreeMemory),
        buffer(gpu, gpu.vk.vkCreateBuffer, gpu.vk.vkDestroyBuffer,
               VkBufferCreateInfo{.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = size, .usage = kUsage},
               "create a buffer") {
    const std::string action = fmt::format("allocate {} bytes", block_bytes);
    VkMemoryRequirements needs;
    gpu.vk.vkGetBufferMemoryRequirements(gpu.handle, *buffer, &needs);
    const VkMemoryAllocateInfo info{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                    .allocationSize = needs.size,
                                    .memoryTypeIndex = choose_memory_type(gpu.adapter, side, needs.memoryTypeBits)};
    const VkPhysicalDeviceMemoryProperties& all = gpu.adapter.memory;
    if (block_bytes > all.memoryHeaps[all.memoryTypes[info.memoryTypeIndex].heapIndex].size) {
      check(VK_ERROR_OUT_OF_DEVICE_MEMORY, action.c_str());
    }
    memory.create(action.c_str(), gpu.vk.vkAllocateMemory, &info);
    check(gpu.vk.vkBindBufferMemory(gpu.handle, *buffer, *memory, 0), action.c_str());
    if (side == Side::Host) check(gpu.vk.vkMapMemory(gpu.handle, *memory, 0, size, 0, &mapped), "map memory");
  }

  uint64_t bytes;
  Owned<VkDeviceMemory> memory;
  Owned<VkBuffer> buffer;
  void* mapped = nullptr;
};

// A range of addresses. One of several segments serves a single allocation, which therefore starts with a segment.
struct Heap::Block {
  bool is_idle() const { return !gaps.empty() && gaps.begin()->second == bytes; }

  std::optional<uint64_t> take(uint64_t wanted) {
    const auto gap = std::ranges::find_if(gaps, [&](const auto& entry) { return entry.second >= wanted; });
    if (gap == gaps.end() || (segments.size() > 1 && wanted != bytes)) return std::nullopt;
    const auto [offset, size] = *gap;
    gaps.erase(gap);
    if (size > wanted) gaps[offset + wanted] = size - wanted;
    return offset;
  }

  void give_back(uint64_t offset, uint64_t size) {
    if (const auto after = gaps.extract(offset + size)) size += after.mapped();
    const auto gap = gaps.emplace(offset, size).first;
    if (gap == gaps.begin()) return;
    auto& [before_offset, before_size] = *std::prev(gap);
    if (before_offset + before_size != offset) return;
    before_size += size;
    gaps.erase(gap);
  }

  Side side;
  uint64_t bytes;
  std::deque<Segment> segments;
  std::map<uint64_t, uint64_t> gaps;  // sizes by offset; no two touch
};

Heap::Heap(std::shared_ptr<const Gpu> gpu) : gpu_(std::move(gpu)) {}
Heap::~Heap() = default;

Heap::Blocks::iterator Heap::add_block(Side side, uint64_t bytes) {
  auto block = std::make_unique<Block>(side, bytes);
  const uint64_t most = gpu_->description.allocation_bytes;
  // A driver need not refuse more than its limit.
  int64_t allocations = div_up(bytes, most);
  for (const auto& [start, other] : blocks_) allocations += std::ssize(other->segments);
  if (allocations > gpu_->adapter.properties.limits.maxMemoryAllocationCount) {
    check(VK_ERROR_TOO_MANY_OBJECTS, fmt::format("allocate {} bytes", bytes).c_str());
  }
  for (uint64_t at = 0; at < bytes; at += most) {
    block->segments.emplace_back(*gpu_, side, std::min(most, bytes - at), bytes);
  }
  block->gaps[0] = bytes;
  return blocks_.emplace(reserve_addresses(bytes), std::move(block)).first;
}

Memory Heap::allocate(Side side, size_t bytes) {
  const uint64_t size = round_up(std::max<int64_t>(bytes, 1), kGranule);
  Address address = 0;
  {
    const std::scoped_lock lock(mutex_);
    for (auto entry = blocks_.begin(); address == 0; ++entry) {
      if (entry == blocks_.end()) {
        const uint64_t idle = most_idle_bytes(gpu_->adapter);
        drop_idle_blocks(size > idle ? 0 : idle);
        entry = add_block(side, std::max(size, std::min<uint64_t>(kSmallestBlock, gpu_->description.allocation_bytes)));
      }
      if (entry->second->side != side) continue;
      if (const std::optional<uint64_t> offset = entry->second->take(size)) address = entry->first + *offset;
    }
  }
  return {pointer_to(address),
          [heap = shared_from_this(), size](std::byte* data) { heap->release(address_of(data), size); }};
}

Memory Heap::wrap(const LentBuffer& lent) {
  const uint64_t skew = lent.offset % kGranule;
  const Address address = reserve_addresses(skew + lent.bytes) + skew;
  {
    const std::scoped_lock lock(mutex_);
    wrapped_.emplace(address, lent);
  }
  const auto forget = [heap = shared_from_this()](std::byte* data) {
    const std::scoped_lock lock(heap->mutex_);
    heap->wrapped_.erase(address_of(data));
  };
  return {pointer_to(address), forget};
}

void Heap::release(Address address, uint64_t bytes) {
  const std::scoped_lock lock(mutex_);
  const auto& [start, block] = *entry_up_to(blocks_, address);
  block->give_back(address - start, bytes);
  if (block->is_idle()) drop_idle_blocks(most_idle_bytes(gpu_->adapter));
}

// The newest are kept: where sizes grow, those are the ones that fit.
void Heap::drop_idle_blocks(uint64_t bytes_to_keep) {
  for (auto entry = blocks_.end(); entry != blocks_.begin();) {
    const Block& block = *(--entry)->second;
    if (!block.is_idle()) continue;
    if (block.bytes <= bytes_to_keep) {
      bytes_to_keep -= block.bytes;
    } else {
      entry = blocks_.erase(entry);
    }
  }
}

Heap::Place Heap::locate(Address address) const {
  const std::scoped_lock lock(mutex_);
  if (const auto* entry = entry_up_to(wrapped_, address); entry && address - entry->first < entry->second.bytes) {
    const auto& [start, lent] = *entry;
    const uint64_t skipped = address - start;
    return {std::bit_cast<VkBuffer>(lent.buffer), lent.offset + skipped, lent.bytes - skipped, nullptr, lent.usage};
  }
  const auto* entry = entry_up_to(blocks_, address);
  if (!entry || address - entry->first >= entry->second->bytes) {
    fail(Status::InvalidArgument,
         "a tensor is marked as device memory, but this Vulkan runtime did not allocate or wrap all of it");
  }
  const auto& [start, block] = *entry;
  const uint64_t most = gpu_->description.allocation_bytes;
  const Segment& segment = block->segments[(address - start) / most];
  const uint64_t offset = (address - start) % most;
  return {*segment.buffer, offset, segment.bytes - offset,
          segment.mapped ? static_cast<std::byte*>(segment.mapped) + offset : nullptr, kUsage};
}

}  // namespace kiln::vulkan
