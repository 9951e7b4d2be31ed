#ifdef __linux__
#include <sched.h>
#endif

#include <algorithm>
#include <array>
#include <thread>

#include "vm/cgroup.h"
#include "vm/pool.h"

namespace kiln {

int default_thread_count() {
#ifdef __linux__
  // One cpu_set_t is too small for a kernel that is configured for more than 1024 CPUs.
  std::array<cpu_set_t, 8> mask{};
  sched_getaffinity(0, sizeof mask, mask.data());
  const int allowed = std::max(1, CPU_COUNT_S(sizeof mask, mask.data()));
  return std::min(allowed, cgroup_cpu_limit("/").value_or(allowed));
#else
  return std::max<int>(1, std::thread::hardware_concurrency());
#endif
}

}  // namespace kiln
