#pragma once

#include <cstddef>
#include <optional>
#include <string>

// The tightest limits on this process's cgroup (v1 or v2) and its ancestors. `root` is the folder that holds proc/ and
// sys/.
namespace kiln {

// In whole CPUs, and at least 1.
std::optional<int> cgroup_cpu_limit(const std::string& root);

// How many bytes of the machine's memory and swap together the process may fill.
size_t memory_within_cgroup(const std::string& root, size_t memory, size_t swap);

}  // namespace kiln
