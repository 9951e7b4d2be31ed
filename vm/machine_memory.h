#pragma once

#include <cstddef>

// What the operating system knows about memory.
namespace kiln {

// The most that this process can fill: memory and swap, within its cgroup's limits.
size_t usable_memory();

// Asks for huge pages under the block, which may be null, and returns it. Streaming through weights and arenas misses
// the TLB far less often on those.
void* with_huge_pages(void* block, size_t bytes);

}  // namespace kiln
