#include <doctest/doctest.h>
#include <sched.h>

#include "tests/support/process.h"
#include "tests/support/scratch_folder.h"
#include "vm/cgroup.h"
#include "vm/pool.h"

namespace kiln::test {
namespace {

TEST_CASE("cpu count: without cgroups there is no limit") { CHECK_FALSE(cgroup_cpu_limit(ScratchFolder().path())); }

TEST_CASE("cpu count: a v2 quota counts in whole CPUs") {
  const ScratchFolder root;
  root.write("proc/self/cgroup", "0::/\n");
  const auto limit = [&](const char* contents) {
    root.write("sys/fs/cgroup/cpu.max", contents);
    return cgroup_cpu_limit(root.path());
  };
  CHECK(limit("400000 100000\n") == 4);
  CHECK(limit("250000 100000\n") == 2);
  CHECK(limit("1000 100000\n") == 1);
  CHECK_FALSE(limit("max 100000\n"));
  CHECK_FALSE(limit("100000 0\n"));
  CHECK_FALSE(limit(""));
}

TEST_CASE("cpu count: the tightest ancestor decides") {
  const ScratchFolder root;
  root.write("proc/self/cgroup", "0::/pods/pod:1/app\n");
  root.write("sys/fs/cgroup/pods/cpu.max", "800000 100000\n");
  root.write("sys/fs/cgroup/pods/pod:1/cpu.max", "300000 100000\n");
  root.write("sys/fs/cgroup/pods/pod:1/app/cpu.max", "max 100000\n");
  root.write("sys/fs/cgroup/pods/other/cpu.max", "100000 100000\n");
  CHECK(cgroup_cpu_limit(root.path()) == 3);
}

TEST_CASE("cpu count: v1 follows the group of the cpu controller") {
  const ScratchFolder root;
  const auto set_quota = [&](const std::filesystem::path& group, const char* quota) {
    root.write("sys/fs/cgroup/cpu" / group / "cpu.cfs_quota_us", quota);
    root.write("sys/fs/cgroup/cpu" / group / "cpu.cfs_period_us", "50000\n");
  };
  root.write("proc/self/cgroup", "3:cpuset:/other\n2:cpu,cpuacct:/docker/app\n0::/\n");
  set_quota("other", "50000\n");
  set_quota("", "-1\n");
  CHECK_FALSE(cgroup_cpu_limit(root.path()));

  // Inside a container, only the mount point exists.
  set_quota("", "300000\n");
  CHECK(cgroup_cpu_limit(root.path()) == 6);
  set_quota("docker/app", "100000\n");
  CHECK(cgroup_cpu_limit(root.path()) == 2);
}

TEST_CASE("cpu count: the default respects the affinity mask") {
  CHECK(succeeds_in_child([] {
    cpu_set_t one{};
    CPU_SET(sched_getcpu(), &one);
    return sched_setaffinity(0, sizeof one, &one) == 0 && default_thread_count() == 1;
  }));
}

}  // namespace
}  // namespace kiln::test
