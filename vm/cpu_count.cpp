#include "vm/cpu_count.h"

#include <sched.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdint>
#include <fstream>
#include <string>

#include "vm/pool.h"

namespace kiln {
namespace {

namespace fs = std::filesystem;

constexpr int kUnlimited = INT_MAX;

// Rounds down, because one more thread would get the whole process throttled for a part of every period.
int whole_cpus(int64_t quota, int64_t period) {
  if (quota <= 0 || period <= 0) return kUnlimited;
  return static_cast<int>(std::clamp<int64_t>(quota / period, 1, kUnlimited));
}

// No quota is spelled "max" in v2 and -1 in v1. The former, like a missing file, leaves the numbers at 0.
int limit_of_group(const fs::path& folder, bool v2) {
  int64_t quota = 0;
  int64_t period = 0;
  if (v2) {
    std::ifstream(folder / "cpu.max") >> quota >> period;
  } else {
    std::ifstream(folder / "cpu.cfs_quota_us") >> quota;
    std::ifstream(folder / "cpu.cfs_period_us") >> period;
  }
  return whole_cpus(quota, period);
}

// A container may see its own group at the mount point, and none of the folders that `group` names.
int limit_with_ancestors(const fs::path& mount, const fs::path& group, bool v2) {
  fs::path folder = mount;
  int limit = limit_of_group(folder, v2);
  for (const fs::path& name : group.relative_path()) {
    folder /= name;
    limit = std::min(limit, limit_of_group(folder, v2));
  }
  return limit;
}

int cpus_in_affinity_mask() {
  // One cpu_set_t is too small for a kernel that is configured for more than 1024 CPUs.
  std::array<cpu_set_t, 8> mask{};
  sched_getaffinity(0, sizeof mask, mask.data());
  return std::max(1, CPU_COUNT_S(sizeof mask, mask.data()));
}

}  // namespace

std::optional<int> cgroup_cpu_limit(const fs::path& root) {
  const fs::path mounts = root / "sys/fs/cgroup";
  int limit = kUnlimited;
  // Each line is "hierarchy:controllers:group". That of v2 lists no controllers.
  std::ifstream lines(root / "proc/self/cgroup");
  std::string hierarchy;
  std::string controllers;
  std::string group;
  while (std::getline(lines, hierarchy, ':') && std::getline(lines, controllers, ':') && std::getline(lines, group)) {
    if (controllers.empty()) {
      limit = std::min(limit, limit_with_ancestors(mounts, group, true));
    } else if (("," + controllers + ",").find(",cpu,") != std::string::npos) {
      limit = std::min(limit, limit_with_ancestors(mounts / "cpu", group, false));
    }
  }
  return limit == kUnlimited ? std::nullopt : std::optional(limit);
}

int default_thread_count() { return std::min(cpus_in_affinity_mask(), cgroup_cpu_limit("/").value_or(kUnlimited)); }

}  // namespace kiln
