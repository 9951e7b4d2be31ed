#pragma once

#include <cstdint>
#include <memory>

#include "vm/workers.h"

namespace kiln {

// As many threads as both the affinity mask and the cgroup's CPU quota allow; at least 1.
int default_thread_count();

// Worker threads that share out a kernel's tasks with the calling thread.
class Pool final : public Workers {
 public:
  // `threads` includes the caller. None starts until the first `run`.
  explicit Pool(int threads);
  ~Pool() override;

  int threads() const override;

  // It allocates nothing once the threads have started. While they serve another caller, this one does its tasks alone.
  void run(int64_t count, Work work, void* state) override;

 private:
  struct Shared;
  std::unique_ptr<Shared> shared_;
};

}  // namespace kiln
