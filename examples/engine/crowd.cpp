#include "crowd.h"

#include <random>

namespace {

// Given a parallel_for, kiln starts no thread of its own.
kiln::Runtime runtime_on(Jobs& jobs) {
  const auto parallel_for = [](void* user, int32_t count, kiln_job job, void* data) {
    static_cast<Jobs*>(user)->parallel_for(count, job, data);
  };
  return kiln::Runtime("cpu", jobs.threads(), {.parallel_for = parallel_for, .parallel_for_user = &jobs});
}

// The shoals chase goals that follow each other round a figure of eight.
Point goal_of(float shoal, float time) {
  const float phase = 0.33F * time + 2.1F * shoal;
  return {1.15F * std::sin(phase), 0.35F * std::sin(2 * phase)};
}

}  // namespace

Crowd::Crowd(Jobs& jobs)
    : senses_(kCount),
      undecided_(kCount),
      input_(kiln::tensor(KILN_FLOAT32, std::array{kCount, kSenses}, std::as_bytes(std::span(senses_)))),
      output_(kiln::tensor(KILN_FLOAT32, {}, std::as_bytes(std::span(undecided_)))),
      acceleration_(kCount),
      context_(make_steering(runtime_on(jobs), kCount)) {
  std::mt19937 random;
  std::uniform_real_distribution<float> any(-1, 1);
  for (int i = 0; i < kCount; ++i) {
    fish_.push_back({{1.7F * any(random), any(random)}, {any(random), any(random)}, static_cast<float>(i % kShoals)});
  }
  // No frame has to compile or allocate after this.
  context_.prepare({&input_, 1});
}

void Crowd::sense() {
  for (int i = 0; i < kCount; ++i) {
    const auto [at, velocity, shoal] = fish_[i];
    const Point towards = std::polar(1.0F, std::arg(goal_of(shoal, time_) - at));
    senses_[i] = {.position = {at.real(), at.imag()},
                  .velocity = {velocity.real(), velocity.imag()},
                  .distance_squared = std::norm(at),
                  .one = 1,
                  .towards_goal = {towards.real(), towards.imag()}};
    senses_[i].shoal[static_cast<int>(shoal)] = 1;
  }
}

void Crowd::think(std::chrono::microseconds budget) {
  if (!is_thinking_) {
    sense();
    context_.begin({&input_, 1}, {&output_, 1});
  }
  is_thinking_ = !context_.step(budget);
  if (is_thinking_) return;
  acceleration_ = undecided_;
  decisions_ += 1;
}

void Crowd::move(float seconds) {
  time_ += seconds;
  for (int i = 0; i < kCount; ++i) {
    const Point velocity = fish_[i].velocity + 1.6F * seconds * acceleration_[i];
    fish_[i].velocity = std::polar(std::clamp(std::abs(velocity), 0.3F, 0.55F), std::arg(velocity));
    fish_[i].position += seconds * fish_[i].velocity;
  }
}
