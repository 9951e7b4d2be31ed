#pragma once

#include <memory>

#include "targets/cuda/kernel.h"

namespace kiln::cuda {

// Times one kernel on the GPU's own clock. The context must be current for all of it.
class Stopwatch {
 public:
  explicit Stopwatch(const std::shared_ptr<const Gpu>& gpu);

  // Launches, waits, and returns nanoseconds.
  int64_t time(const KernelNode& node, StreamHandle stream) const;

 private:
  LoadedKernel delay_;
  Event before_;
  Event start_;
  Event end_;
};

}  // namespace kiln::cuda
