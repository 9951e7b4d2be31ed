#pragma once

#include <cstdint>

namespace kiln::test {

// Calls so far, by any thread and any library. The test executable sees them by defining the functions itself.
struct Allocations {
  int64_t from_malloc;  // and its relatives, which operator new ends in too
  int64_t from_mimalloc;
};

Allocations allocations_so_far();

}  // namespace kiln::test
