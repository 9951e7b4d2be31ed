#include "vm/machine_memory.h"

#include <sys/mman.h>
#include <sys/sysinfo.h>

#include <cstdint>

#include "vm/cgroup.h"

namespace kiln {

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

}  // namespace kiln
