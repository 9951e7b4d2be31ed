#include "vm/machine_memory.h"

#ifdef __linux__
#include <sys/mman.h>
#include <sys/sysinfo.h>
#endif

#include <cstdint>

#include "vm/cgroup.h"

namespace kiln {

#ifdef __linux__

size_t usable_memory() {
  struct sysinfo machine{};
  sysinfo(&machine);
  return memory_within_cgroup("/", machine.totalram * machine.mem_unit, machine.totalswap * machine.mem_unit);
}

void* with_huge_pages(void* block, size_t bytes) {
  constexpr size_t kHugePage = size_t{2} << 20;
  const size_t skip = -reinterpret_cast<uintptr_t>(block) % kHugePage;
  if (block && bytes >= skip + kHugePage) {
    madvise(static_cast<std::byte*>(block) + skip, (bytes - skip) / kHugePage * kHugePage, MADV_HUGEPAGE);
  }
  return block;
}

#else

// Here it is left to the heap to refuse what cannot be had.
size_t usable_memory() { return SIZE_MAX; }
void* with_huge_pages(void* block, size_t) { return block; }

#endif

}  // namespace kiln
