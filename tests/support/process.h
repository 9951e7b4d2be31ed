#pragma once

#include <filesystem>
#include <functional>
#include <vector>

namespace kiln::test {

// The folder in /proc of each of this process's threads.
std::vector<std::filesystem::path> live_threads();

// Waits up to ten seconds for a condition that another thread or the kernel brings about.
bool eventually(const std::function<bool()>& condition);

// Whether `body` returns true in a forked child, without crashing or hanging.
bool succeeds_in_child(const std::function<bool()>& body);

}  // namespace kiln::test
