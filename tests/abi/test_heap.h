#pragma once

#include <cstdlib>
#include <map>
#include <mutex>

#include "tests/abi/host.h"

namespace kiln::test {

// A host's allocator that knows its blocks, and can refuse one request.
struct TestHeap {
  kiln_runtime_options options(int threads = 1) {
    auto options = blank<kiln_runtime_options>();
    options.threads = threads;
    options.allocator_user = this;
    options.allocate = [](void* user, size_t size, size_t alignment) {
      return static_cast<TestHeap*>(user)->allocate(size, alignment);
    };
    options.deallocate = [](void* user, void* memory, size_t size) {
      static_cast<TestHeap*>(user)->deallocate(memory, size);
    };
    return options;
  }

  void* allocate(size_t size, size_t alignment) {
    const std::scoped_lock lock(mutex);
    void* memory = nullptr;
    if (++requests == refused_request || posix_memalign(&memory, alignment, size) != 0) return nullptr;
    blocks[memory] = size;
    bytes += size;
    return memory;
  }

  void deallocate(void* memory, size_t size) {
    const std::scoped_lock lock(mutex);
    CHECK(blocks[memory] == size);
    blocks.erase(memory);
    bytes -= size;
    std::free(memory);
  }

  std::mutex mutex;
  std::map<void*, size_t> blocks;
  size_t bytes = 0;
  int64_t requests = 0;
  int64_t refused_request = 0;  // counting from 1
};

}  // namespace kiln::test
