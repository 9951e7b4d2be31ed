#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace kiln {

// Every allocation and every arena offset is a multiple of this: a cache line, and the widest vector.
inline constexpr size_t kAlignment = 64;

// Shared ownership of bytes on the host or on a device.
using Memory = std::shared_ptr<std::byte>;

// Where host memory comes from. The functions are those of kiln_runtime_options.
struct HostHeap {
  void* (*allocate)(void* user, size_t size, size_t alignment);
  void (*deallocate)(void* user, void* memory, size_t size);
  void* user = nullptr;
};

HostHeap system_heap();

// Takes a runtime's weights, arenas and tensors from a heap, and keeps their total within a limit. Copies share the
// total, and threads may share an allocator.
class Allocator {
 public:
  struct Usage {
    size_t bytes;
    size_t peak;
    size_t limit;
  };

  // The limit is never more than the process can have: a heap maps without reserving, so it would grant more, and the
  // process would be killed while filling it.
  Allocator() : Allocator(system_heap()) {}
  explicit Allocator(HostHeap heap, size_t limit = SIZE_MAX);

  // Uninitialized and never null, even for no bytes. It may outlive the allocator.
  Memory allocate(size_t bytes) const;
  Usage usage() const;

 private:
  struct Ledger;
  std::shared_ptr<Ledger> ledger_;
};

// From the system's heap, for what belongs to no runtime.
inline Memory allocate_host(size_t bytes) { return Allocator().allocate(bytes); }

}  // namespace kiln
