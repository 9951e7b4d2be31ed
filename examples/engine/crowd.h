#pragma once

#include <chrono>
#include <complex>

#include "jobs.h"
#include "models.h"

// The screen runs from -1 to 1 downwards, and further across.
using Point = std::complex<float>;

// As the vertex shader reads it.
struct Fish {
  Point position;
  Point velocity;
  float shoal;
};

// The characters. A network steers them all at once, on the engine's jobs and for a limited time in each frame.
class Crowd {
 public:
  static constexpr int64_t kCount = 480;

  explicit Crowd(Jobs& jobs);

  // Until a decision is finished, however many frames that takes, the fish go by the last one.
  void think(std::chrono::microseconds budget);
  void move(float seconds);

  std::span<const Fish> fish() const { return fish_; }
  int decisions() const { return decisions_; }

 private:
  void sense();

  std::vector<Fish> fish_;
  float time_ = 0;
  int decisions_ = 0;
  bool is_thinking_ = false;

  // A run in progress borrows these.
  std::vector<Senses> senses_;
  std::vector<Point> undecided_;
  kiln_tensor input_;
  kiln_tensor output_;

  std::vector<Point> acceleration_;
  kiln::Context context_;
};
