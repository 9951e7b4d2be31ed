#include "tests/abi/allocation_counter.h"

#include <dlfcn.h>
#include <pthread.h>

#include <atomic>
#include <cerrno>
#include <cstddef>

namespace {

std::atomic<int64_t> malloc_calls = 0;
thread_local int64_t lock_calls = 0;

void* counted(void* memory) {
  ++malloc_calls;
  return memory;
}

}  // namespace

int64_t kiln::test::allocations_so_far() { return malloc_calls; }
int64_t kiln::test::locks_so_far() { return lock_calls; }

#pragma GCC visibility push(default)
extern "C" {

#ifdef KILN_SANITIZED
// A sanitizer has its own malloc, which calls this.
void __sanitizer_malloc_hook(const volatile void* /*memory*/, size_t /*size*/) { counted(nullptr); }
#else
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

#endif

int pthread_mutex_lock(pthread_mutex_t* mutex) noexcept {
  static const auto next = reinterpret_cast<int (*)(pthread_mutex_t*)>(dlsym(RTLD_NEXT, "pthread_mutex_lock"));
  ++lock_calls;
  return next(mutex);
}

}  // extern "C"
#pragma GCC visibility pop
