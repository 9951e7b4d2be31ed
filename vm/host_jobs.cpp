#include "vm/host_jobs.h"

#include <algorithm>
#include <atomic>

#include "vm/error.h"
#include "vm/float_mode.h"
#include "vm/integer.h"

namespace kiln {
namespace {

struct SharedTasks {
  // Each claim is half of a fair share of what is left, so claims are few and the last ones are small.
  void work_off(int job) {
    const ScopedFloatMode mode(float_mode);
    for (int64_t first = next.load(std::memory_order_relaxed); first < count;) {
      const int64_t last = first + div_up(count - first, int64_t{2} * jobs);
      if (!next.compare_exchange_weak(first, last, std::memory_order_relaxed)) continue;
      work(state, job, first, last);
      first = last;
    }
  }

  int64_t count;
  int jobs;
  Workers::Work work;
  void* state;
  FloatMode float_mode = FloatMode::current();
  std::atomic<int64_t> next = 0;
};

}  // namespace

void HostJobs::run(int64_t count, Work work, void* state) {
  if (count <= 0) return;
  if (count == 1 || threads_ == 1) return work(state, 0, 0, count);
  SharedTasks tasks{count, static_cast<int>(std::min<int64_t>(count, threads_)), work, state};
  const Job job = [](void* data, int32_t index) { static_cast<SharedTasks*>(data)->work_off(index); };
  parallel_for_(user_, tasks.jobs, job, &tasks);
  if (tasks.next != count) fail(Status::InvalidArgument, "the host's parallel_for returned before its jobs had run");
}

}  // namespace kiln
