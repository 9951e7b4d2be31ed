#include "vm/memory.h"

#include <doctest/doctest.h>

#include "vm/error.h"

namespace kiln {
namespace {

TEST_CASE("more memory than the machine has is refused, though the address space has room for it") {
  CHECK_THROWS_WITH_AS(allocate_host(size_t{1} << 44), doctest::Contains("this machine has"), Error);
}

}  // namespace
}  // namespace kiln
