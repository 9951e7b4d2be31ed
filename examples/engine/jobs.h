#pragma once

#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <thread>
#include <vector>

// The engine's job system, as small as one can be. One thread at a time hands it work, and joins in.
class Jobs {
 public:
  using Job = void (*)(void* data, int32_t index);

  explicit Jobs(int threads);

  int threads() const { return static_cast<int>(workers_.size()) + 1; }
  // Returns when job(data, i) has run for each i below count.
  void parallel_for(int32_t count, Job job, void* data);

 private:
  void run_jobs(std::unique_lock<std::mutex>& lock);

  std::mutex mutex_;
  std::condition_variable_any changed_;
  Job job_ = nullptr;
  void* data_ = nullptr;
  int32_t unclaimed_ = 0;
  int32_t unfinished_ = 0;
  std::vector<std::jthread> workers_;
};
