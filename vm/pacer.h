#pragma once

#include <chrono>
#include <cstdint>

namespace kiln {

// Cuts launches into batches of tasks, so that a step of a run ends near its deadline and not after it.
class Pacer {
 public:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::microseconds kNoLimit = std::chrono::hours(24);

  // What the batches of one launch site took beside what was estimated, with the latest counting most.
  struct Pace {
    double nanoseconds = 0;
    double cycles = 0;
  };

  // What is left of a launch.
  struct Backlog {
    int64_t tasks;
    double cycles_per_task;
    int64_t at_a_time;  // tasks that run side by side, in a round
  };

  void start(std::chrono::microseconds budget) {
    is_limited_ = budget < kNoLimit;
    if (!is_limited_) return;
    now_ = Clock::now();
    deadline_ = now_ + budget;
    has_worked_ = false;
  }
  bool is_limited() const { return is_limited_; }

  // How many tasks to run next, or 0 to end the step. Every step gets at least one round.
  int64_t next_batch(const Backlog& backlog, const Pace& pace);
  // Call it when that batch has run.
  void record(const Backlog& backlog, int64_t tasks, Pace& pace);

 private:
  bool is_limited_ = false;
  bool has_worked_ = false;
  Clock::time_point now_;
  Clock::time_point deadline_;
};

}  // namespace kiln
