#include "vm/mimalloc_heap.h"

#include <dlfcn.h>
#include <mimalloc.h>

#include "vm/error.h"
#include "vm/machine_memory.h"

namespace kiln {
namespace {

// mimalloc also exports malloc and operator new, and leaves a destructor on each thread that used it. So it is opened
// where nothing can bind to those by accident, and never unloaded.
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

}  // namespace

HostHeap mimalloc_heap() {
  static const Mimalloc mimalloc;
  return {
      .allocate = [](void*, size_t size,
                     size_t alignment) { return with_huge_pages(mimalloc.allocate(size, alignment), size); },
      .deallocate = [](void*, void* memory, size_t) { mimalloc.free(memory); },
  };
}

}  // namespace kiln
