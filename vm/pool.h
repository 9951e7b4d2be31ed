#pragma once

#include <cstdint>
#include <memory>

namespace kiln {

// As many threads as both the affinity mask and the cgroup's CPU quota allow; at least 1.
int default_thread_count();

// Worker threads that share out a kernel's tasks with the calling thread.
class Pool {
 public:
  // Runs tasks [first, last). No two calls at a time within one `run` have the same worker, which is below threads().
  // It must not throw. On every thread it has the floating-point mode of the caller of `run`.
  using Work = void (*)(void* state, int worker, int64_t first, int64_t last);

  // `threads` includes the caller. None starts until the first `run`.
  explicit Pool(int threads);
  ~Pool();

  int threads() const;

  // Runs tasks [0, count) once each and returns when all are done. It allocates nothing once the threads have
  // started. Any thread may call it: while the workers serve another caller, this one does its tasks alone.
  void run(int64_t count, Work work, void* state);

 private:
  struct Shared;
  std::unique_ptr<Shared> shared_;
};

}  // namespace kiln
