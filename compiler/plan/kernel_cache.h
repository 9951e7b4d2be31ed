#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <unordered_map>

#include "compiler/plan/backend.h"
#include "compiler/plan/launches.h"
#include "vm/disk_cache.h"
#include "vm/specializer.h"

namespace kiln {

// The compiled kernels of one runtime, by the structure of their code, so that identical layers compile once, across
// models too. A kernel lives as long as some plan holds it. Threads may share the cache.
class KernelCache {
 public:
  // Told how many of a plan's missing kernels are done, on the thread that asked for them.
  using Progress = std::function<void(int64_t done, int64_t total)>;

  KernelCache(std::shared_ptr<const Backend> backend, int threads, DiskCache disk, Progress progress = {})
      : backend_(std::move(backend)), threads_(threads), disk_(std::move(disk)), progress_(std::move(progress)) {}

  const Backend& backend() const { return *backend_; }

  // Gives `result` the kernel of each launch, compiling the missing ones in parallel.
  void fetch(const std::vector<const PlannedLaunch*>& launches, Specialization& result);

 private:
  std::shared_ptr<const Backend> backend_;
  int threads_;
  DiskCache disk_;
  Progress progress_;
  std::mutex mutex_;
  std::unordered_map<Digest, std::weak_ptr<const Kernel>> kernels_;
};

}  // namespace kiln
