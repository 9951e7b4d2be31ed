#include "vm/pacer.h"

#include <algorithm>

#include "vm/integer.h"

namespace kiln {
namespace {

using Nanoseconds = std::chrono::duration<double, std::nano>;

// Until a site has been timed. Estimates can be ten times too low, so its first batch is short.
constexpr double kNanosecondsPerCycle = 0.5;
constexpr double kProbeNanoseconds = 20'000;
// A batch takes half of the time that is left, in case it runs slowly, or all of it from here down.
constexpr double kLastBatchNanoseconds = 100'000;

}  // namespace

int64_t Pacer::next_batch(const Backlog& backlog, const Pace& pace) {
  now_ = Clock::now();
  const double left = Nanoseconds(deadline_ - now_).count();
  const bool is_timed = pace.cycles > 0;
  const double speed = is_timed ? pace.nanoseconds / pace.cycles : kNanosecondsPerCycle;
  const double round = std::max(backlog.cycles_per_task * speed, 1e-3);
  if (has_worked_ && round > left) return 0;

  const double span = std::min(left, is_timed ? std::max(left / 2, kLastBatchNanoseconds) : kProbeNanoseconds);
  const int64_t rounds_left = div_up(backlog.tasks, backlog.at_a_time);
  const auto rounds = static_cast<int64_t>(std::clamp(span / round, 1.0, static_cast<double>(rounds_left)));
  return std::min(rounds * backlog.at_a_time, backlog.tasks);
}

void Pacer::record(const Backlog& backlog, int64_t tasks, Pace& pace) {
  has_worked_ = true;
  const auto rounds = static_cast<double>(div_up(tasks, backlog.at_a_time));
  pace.nanoseconds = pace.nanoseconds / 2 + Nanoseconds(Clock::now() - now_).count();
  pace.cycles = pace.cycles / 2 + rounds * backlog.cycles_per_task;
}

}  // namespace kiln
