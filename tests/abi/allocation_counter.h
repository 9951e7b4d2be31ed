#pragma once

#include <cstdint>

namespace kiln::test {

// Calls of malloc and its relatives so far, by any thread and any library. The test executable sees them by defining
// the functions itself. Each block that kiln takes from mimalloc counts too, as its reference count comes from new.
int64_t allocations_so_far();

// Calls of pthread_mutex_lock by this thread, seen in the same way.
int64_t locks_so_far();

}  // namespace kiln::test
