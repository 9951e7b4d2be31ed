#include "tests/abi/allocation_counter.h"

#include <dlfcn.h>

#include <atomic>
#include <cerrno>
#include <cstddef>

namespace {

std::atomic<int64_t> malloc_calls = 0;
std::atomic<int64_t> mimalloc_calls = 0;

void* counted(void* memory) {
  ++malloc_calls;
  return memory;
}

// mimalloc arrives with libkiln, out of reach of RTLD_NEXT. Keeping a handle to it would keep it loaded, and hide
// what the unloading test looks for.
template <class... Args>
void* forward_to_mimalloc(const char* name, Args... args) {
  ++mimalloc_calls;
  void* mimalloc = dlopen("libmimalloc.so.2", RTLD_LAZY | RTLD_NOLOAD);
  void* memory = reinterpret_cast<void* (*)(Args...)>(dlsym(mimalloc, name))(args...);
  dlclose(mimalloc);
  return memory;
}

}  // namespace

kiln::test::Allocations kiln::test::allocations_so_far() { return {malloc_calls, mimalloc_calls}; }

#pragma GCC visibility push(default)
extern "C" {

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): glibc's names for its own allocator
void* __libc_malloc(size_t size);
void* __libc_calloc(size_t count, size_t size);
void* __libc_realloc(void* memory, size_t size);
void* __libc_memalign(size_t alignment, size_t size);
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

void* malloc(size_t size) noexcept { return counted(__libc_malloc(size)); }
void* calloc(size_t count, size_t size) noexcept { return counted(__libc_calloc(count, size)); }
void* realloc(void* memory, size_t size) noexcept { return counted(__libc_realloc(memory, size)); }
void* memalign(size_t alignment, size_t size) noexcept { return counted(__libc_memalign(alignment, size)); }
void* aligned_alloc(size_t alignment, size_t size) noexcept { return memalign(alignment, size); }
int posix_memalign(void** memory, size_t alignment, size_t size) noexcept {
  *memory = memalign(alignment, size);
  return *memory ? 0 : ENOMEM;
}

void* mi_malloc(size_t size) { return forward_to_mimalloc(__func__, size); }
void* mi_zalloc(size_t size) { return forward_to_mimalloc(__func__, size); }
void* mi_calloc(size_t count, size_t size) { return forward_to_mimalloc(__func__, count, size); }
void* mi_realloc(void* memory, size_t size) { return forward_to_mimalloc(__func__, memory, size); }
void* mi_malloc_aligned(size_t size, size_t alignment) { return forward_to_mimalloc(__func__, size, alignment); }
void* mi_zalloc_aligned(size_t size, size_t alignment) { return forward_to_mimalloc(__func__, size, alignment); }

}  // extern "C"
#pragma GCC visibility pop
