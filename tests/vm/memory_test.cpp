#include "vm/memory.h"

#include <doctest/doctest.h>

#include "tests/support/scratch_folder.h"
#include "vm/cgroup.h"
#include "vm/error.h"

namespace kiln {
namespace {

TEST_CASE("more memory than the machine has is refused, though the address space has room for it") {
  CHECK_THROWS_WITH_AS(allocate_host(size_t{1} << 44), doctest::Contains("this machine has"), Error);
}

TEST_CASE("the tightest of a cgroup and its ancestors limits memory, and swap apart") {
  const test::ScratchFolder root;
  CHECK(memory_within_cgroup(root.path(), 1000, 50) == 1050);
  root.write("proc/self/cgroup", "0::/games/one\n");
  root.write("sys/fs/cgroup/games/memory.max", "600\n");
  root.write("sys/fs/cgroup/games/one/memory.max", "max\n");
  CHECK(memory_within_cgroup(root.path(), 1000, 50) == 650);
  CHECK(memory_within_cgroup(root.path(), 500, 50) == 550);
  root.write("sys/fs/cgroup/games/one/memory.swap.max", "0\n");
  CHECK(memory_within_cgroup(root.path(), 1000, 50) == 600);
}

TEST_CASE("a v1 cgroup limits memory, and memory and swap together") {
  const test::ScratchFolder root;
  root.write("proc/self/cgroup", "5:cpu:/other\n4:memory:/one\n");
  root.write("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
  root.write("sys/fs/cgroup/memory/one/memory.limit_in_bytes", "600\n");
  CHECK(memory_within_cgroup(root.path(), 1000, 50) == 650);
  root.write("sys/fs/cgroup/memory/one/memory.memsw.limit_in_bytes", "620\n");
  CHECK(memory_within_cgroup(root.path(), 1000, 50) == 620);
}

}  // namespace
}  // namespace kiln
