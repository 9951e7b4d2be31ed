#include "vm/memory.h"

#include <dlfcn.h>
#include <mimalloc.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>

#include <algorithm>
#include <cstdint>

#include "vm/error.h"

namespace kiln {
namespace {

// mimalloc also exports malloc and operator new, and leaves a destructor on each thread that used it. So it is opened
// privately, where nothing can bind to those by accident, and never unloaded.
struct Mimalloc {
  Mimalloc() {
    void* library = dlopen("libmimalloc.so.2", RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (!library) fail(Status::OutOfMemory, "cannot load the allocator: {}", dlerror());
    allocate = reinterpret_cast<decltype(allocate)>(dlsym(library, "mi_malloc_aligned"));
    free = reinterpret_cast<decltype(free)>(dlsym(library, "mi_free"));
  }

  decltype(&mi_malloc_aligned) allocate;
  decltype(&mi_free) free;
};

// Streaming through weights and arenas misses the TLB far less often on huge pages.
void ask_for_huge_pages(std::byte* data, size_t bytes) {
  constexpr size_t kHugePage = size_t{2} << 20;
  const size_t skip = -reinterpret_cast<uintptr_t>(data) % kHugePage;
  if (bytes >= skip + kHugePage) madvise(data + skip, (bytes - skip) / kHugePage * kHugePage, MADV_HUGEPAGE);
}

size_t memory_and_swap() {
  struct sysinfo machine{};
  sysinfo(&machine);
  return (machine.totalram + machine.totalswap) * machine.mem_unit;
}

}  // namespace

Memory allocate_host(size_t bytes) {
  static const Mimalloc mimalloc;
  // mimalloc maps without reserving, so it would grant this, and the process would be killed while filling it.
  static const size_t most = memory_and_swap();
  if (bytes > most) fail(Status::OutOfMemory, "cannot allocate {} bytes: this machine has {}", bytes, most);
  auto* data = static_cast<std::byte*>(mimalloc.allocate(std::max<size_t>(bytes, 1), kAlignment));
  if (!data) fail(Status::OutOfMemory, "cannot allocate {} bytes", bytes);
  ask_for_huge_pages(data, bytes);
  return {data, mimalloc.free};
}

}  // namespace kiln
