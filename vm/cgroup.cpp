#include "vm/cgroup.h"

#include <algorithm>
#include <climits>
#include <cstdint>
#include <fstream>
#include <string>
#include <vector>

namespace kiln {
namespace {

namespace fs = std::filesystem;

// The folders that may limit a resource. A container may see its own group at the mount point, and none of the others.
std::vector<fs::path> groups_of(const fs::path& root, const std::string& controller) {
  std::vector<fs::path> folders;
  // Each line is "hierarchy:controllers:group". That of v2 lists no controllers.
  std::ifstream lines(root / "proc/self/cgroup");
  std::string hierarchy;
  std::string controllers;
  std::string group;
  while (std::getline(lines, hierarchy, ':') && std::getline(lines, controllers, ':') && std::getline(lines, group)) {
    const bool v2 = controllers.empty();
    if (!v2 && ("," + controllers + ",").find("," + controller + ",") == std::string::npos) continue;
    folders.push_back(root / "sys/fs/cgroup" / (v2 ? "" : controller));
    for (const fs::path& name : fs::path(group).relative_path()) folders.push_back(folders.back() / name);
  }
  return folders;
}

// No limit is spelled "max", which reads as a missing file does.
size_t within(const fs::path& file, size_t bytes) {
  size_t limit = 0;
  return std::ifstream(file) >> limit ? std::min(limit, bytes) : bytes;
}

}  // namespace

std::optional<int> cgroup_cpu_limit(const fs::path& root) {
  std::optional<int> limit;
  for (const fs::path& group : groups_of(root, "cpu")) {
    // No quota is spelled "max" in v2 and -1 in v1. The former leaves the numbers at 0, and a missing file as they are.
    int64_t quota = 0;
    int64_t period = 0;
    std::ifstream(group / "cpu.max") >> quota >> period;
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
    if (quota <= 0 || period <= 0) continue;
    // Rounds down, because one more thread would get the whole process throttled for a part of every period.
    limit = static_cast<int>(std::clamp<int64_t>(quota / period, 1, limit.value_or(INT_MAX)));
  }
  return limit;
}

size_t memory_within_cgroup(const fs::path& root, size_t memory, size_t swap) {
  size_t both = SIZE_MAX;
  for (const fs::path& group : groups_of(root, "memory")) {
    memory = within(group / "memory.max", within(group / "memory.limit_in_bytes", memory));
    swap = within(group / "memory.swap.max", swap);
    both = within(group / "memory.memsw.limit_in_bytes", both);
  }
  return std::min(memory + swap, both);
}

}  // namespace kiln
