#include "jobs.h"

Jobs::Jobs(int threads) {
  for (int i = 1; i < threads; ++i) {
    workers_.emplace_back([this](const std::stop_token& stop) {
      std::unique_lock lock(mutex_);
      while (changed_.wait(lock, stop, [&] { return unclaimed_ > 0; })) run_jobs(lock);
    });
  }
}

void Jobs::parallel_for(int32_t count, Job job, void* data) {
  std::unique_lock lock(mutex_);
  job_ = job;
  data_ = data;
  unclaimed_ = unfinished_ = count;
  changed_.notify_all();
  run_jobs(lock);
  changed_.wait(lock, [&] { return unfinished_ == 0; });
}

void Jobs::run_jobs(std::unique_lock<std::mutex>& lock) {
  while (unclaimed_ > 0) {
    const int32_t index = --unclaimed_;
    lock.unlock();
    job_(data_, index);
    lock.lock();
    if (--unfinished_ == 0) changed_.notify_all();
  }
}
