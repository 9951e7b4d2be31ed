#include "vm/memory.h"

#include <mimalloc.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdint>

#include "vm/error.h"

namespace kiln {
namespace {

// Streaming through weights and arenas misses the TLB far less often on huge pages.
void ask_for_huge_pages(std::byte* data, size_t bytes) {
  constexpr size_t kHugePage = size_t{2} << 20;
  const size_t skip = -reinterpret_cast<uintptr_t>(data) % kHugePage;
  if (bytes >= skip + kHugePage) madvise(data + skip, (bytes - skip) / kHugePage * kHugePage, MADV_HUGEPAGE);
}

}  // namespace

Memory allocate_host(size_t bytes) {
  auto* data = static_cast<std::byte*>(mi_malloc_aligned(std::max<size_t>(bytes, 1), kAlignment));
  if (!data) fail(Status::OutOfMemory, "cannot allocate {} bytes", bytes);
  ask_for_huge_pages(data, bytes);
  return {data, mi_free};
}

}  // namespace kiln
