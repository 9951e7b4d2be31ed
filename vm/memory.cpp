#include "vm/memory.h"

#include <algorithm>
#include <atomic>
#include <new>

#include "vm/error.h"
#include "vm/machine_memory.h"

namespace kiln {

HostHeap system_heap() {
  return {
      .allocate =
          [](void*, size_t size, size_t alignment) {
            return with_huge_pages(::operator new(size, std::align_val_t{alignment}, std::nothrow), size);
          },
      .deallocate = [](void*, void* memory, size_t) { ::operator delete(memory, std::align_val_t{kAlignment}); },
  };
}

struct Allocator::Ledger {
  Ledger(HostHeap heap, size_t limit, bool is_chosen) : heap(heap), limit(limit), is_chosen(is_chosen) {}

  // Returns the new total.
  size_t charge(size_t size) {
    size_t before = bytes.load();
    do {
      if (size > limit - before) {
        fail(Status::OutOfMemory, "cannot allocate {} bytes with {} in use: {} {}", size, before,
             is_chosen ? "the memory limit is" : "this machine has", limit);
      }
    } while (!bytes.compare_exchange_weak(before, before + size));
    return before + size;
  }

  void give_back(void* memory, size_t size) {
    if (memory) heap.deallocate(heap.user, memory, size);
    bytes -= size;
  }

  const HostHeap heap;
  const size_t limit;
  const bool is_chosen;  // the limit, by the host
  std::atomic<size_t> bytes = 0;
  std::atomic<size_t> peak = 0;
};

Allocator::Allocator(HostHeap heap, size_t limit) {
  static const size_t most = usable_memory();
  ledger_ = std::make_shared<Ledger>(heap, std::min(limit, most), limit < most);
}

Memory Allocator::allocate(size_t bytes) const {
  const size_t size = std::max<size_t>(bytes, 1);
  const size_t total = ledger_->charge(size);
  Memory memory(static_cast<std::byte*>(ledger_->heap.allocate(ledger_->heap.user, size, kAlignment)),
                [ledger = ledger_, size](std::byte* data) { ledger->give_back(data, size); });
  if (!memory) fail(Status::OutOfMemory, "cannot allocate {} bytes", size);
  if (reinterpret_cast<uintptr_t>(memory.get()) % kAlignment != 0) {
    fail(Status::InvalidArgument, "the host's allocator gave memory that is not aligned to {} bytes", kAlignment);
  }
  for (size_t peak = ledger_->peak; peak < total && !ledger_->peak.compare_exchange_weak(peak, total);) {
  }
  return memory;
}

Allocator::Usage Allocator::usage() const { return {ledger_->bytes, ledger_->peak, ledger_->limit}; }

}  // namespace kiln
