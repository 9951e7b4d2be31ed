#pragma once

#include <filesystem>
#include <optional>

namespace kiln {

// The tightest CPU quota on this process's cgroup (v1 or v2) and its ancestors, in whole CPUs and at least 1.
// `root` is the folder that holds proc/ and sys/.
std::optional<int> cgroup_cpu_limit(const std::filesystem::path& root);

}  // namespace kiln
